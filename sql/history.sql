-- What runs refused, what they changed, and what they worked with.

CREATE VIEW rejects AS
SELECT file, place, reason, kind, run_id, NULL::VARCHAR AS corpus, NULL::VARCHAR AS doc_id FROM stored.rejects
UNION ALL
SELECT NULL, NULL, reason, 'annotation', run_id, corpus, doc_id
FROM stored.failures ANTI JOIN stored.gone_texts USING (doc_key);
COMMENT ON VIEW rejects IS
    'Records that the latest ingest of each source refused, and current documents that could not be annotated.';
COMMENT ON COLUMN rejects.file IS 'The file that held the record; NULL for a document that could not be annotated.';
COMMENT ON COLUMN rejects.place IS 'Where in the file, such as a line or a row.';
COMMENT ON COLUMN rejects.reason IS 'Why it was refused. This never quotes the text.';
COMMENT ON COLUMN rejects.kind IS 'corpus, terminology or labels for an ingest; otherwise annotation.';

CREATE VIEW mention_changes AS
SELECT * EXCLUDE (doc_key) FROM stored.changes ANTI JOIN stored.gone_texts USING (doc_key);
COMMENT ON VIEW mention_changes IS
    'What a new terminology release, model or setting did to texts that stayed the same. A text keeps the last five runs that changed it.';
COMMENT ON COLUMN mention_changes.change IS 'added, removed or relinked.';
COMMENT ON COLUMN mention_changes.concept_id IS 'The concept after the change; NULL if removed, or if none fits.';
COMMENT ON COLUMN mention_changes.old_concept_id IS 'The concept before the change; NULL if added, or if none fitted.';
COMMENT ON COLUMN mention_changes.old_concept_name IS 'Its preferred name at that time.';
COMMENT ON COLUMN mention_changes.old_terminology IS 'The terminology that it belonged to.';
COMMENT ON COLUMN mention_changes.run_id IS 'The run that made the change.';
COMMENT ON COLUMN mention_changes.old_run_id IS 'The run that wrote the earlier mention; NULL if added.';

CREATE VIEW run_inputs AS SELECT * FROM stored.run_inputs;
COMMENT ON VIEW run_inputs IS 'Each terminology release and model with which a run annotated a corpus.';
COMMENT ON COLUMN run_inputs.kind IS 'terminology, or the step of a model.';
COMMENT ON COLUMN run_inputs.name IS 'The name of the terminology, or the id of the model.';
COMMENT ON COLUMN run_inputs.version IS 'The version that the release states, if it states one.';
COMMENT ON COLUMN run_inputs.digest IS 'A hash of the release''s content.';

CREATE VIEW mention_provenance AS
SELECT
    m.corpus, m.doc_id, m.start_char, m.end_char, m.text, m.concept_id, m.method, m.run_id,
    r.started_at AS annotated_at,
    m.terminology, t.version AS terminology_version, t.digest AS terminology_digest,
    coalesce(used.model_ids, []) AS model_ids
FROM mentions AS m
LEFT JOIN stored.runs AS r ON r.run_id = m.run_id
LEFT JOIN (SELECT DISTINCT * FROM stored.run_inputs WHERE kind = 'terminology') AS t
    ON t.run_id = m.run_id AND t.corpus = m.corpus AND t.name = m.terminology
LEFT JOIN (
    SELECT run_id, corpus, list_sort(list(DISTINCT name)) AS model_ids
    FROM stored.run_inputs WHERE kind <> 'terminology' GROUP BY run_id, corpus
) AS used ON used.run_id = m.run_id AND used.corpus = m.corpus;
COMMENT ON VIEW mention_provenance IS 'Each mention with the run, the terminology release and the models that made it.';
COMMENT ON COLUMN mention_provenance.annotated_at IS 'When that run started, in UTC.';
COMMENT ON COLUMN mention_provenance.terminology_version IS 'The version that the release states, if it states one.';
COMMENT ON COLUMN mention_provenance.terminology_digest IS 'A hash of the release''s content.';
COMMENT ON COLUMN mention_provenance.model_ids IS 'The models with which the run annotated the corpus.';
