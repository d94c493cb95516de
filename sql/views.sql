-- What analysts see. Each view in the schema `stored` lists the Parquet files of one table.

CREATE VIEW stored.gone_texts AS SELECT doc_key FROM stored.superseded WHERE text_gone;

CREATE VIEW documents AS
SELECT * EXCLUDE (doc_key) FROM stored.documents ANTI JOIN stored.superseded USING (doc_key);
COMMENT ON VIEW documents IS
    'The current documents. The fields of their sources follow the first seven columns.';

CREATE VIEW mentions AS
SELECT
    corpus, doc_id, start_char, end_char, text, label, concept_id, concept_name, semantic_type, score, method,
    section, negated, uncertain, historical, family, hypothetical, cue, run_id, terminology, span_score,
    allergy, affirmed
FROM stored.mentions ANTI JOIN stored.gone_texts USING (doc_key);
COMMENT ON VIEW mentions IS
    'A row for each span of a document and each concept that it is linked to. Spans can nest.';

CREATE VIEW sense_candidates AS
SELECT
    * EXCLUDE (doc_key),
    rank() OVER (PARTITION BY corpus, doc_id, start_char, end_char ORDER BY score DESC) AS rank
FROM stored.candidates ANTI JOIN stored.gone_texts USING (doc_key);
COMMENT ON VIEW sense_candidates IS 'The concepts that a span with several candidates could stand for.';

CREATE VIEW abbreviations AS
SELECT * EXCLUDE (doc_key) FROM stored.abbreviations ANTI JOIN stored.gone_texts USING (doc_key);
COMMENT ON VIEW abbreviations IS 'The abbreviations that each document defines.';

CREATE VIEW tokens AS
SELECT * EXCLUDE (doc_key) FROM stored.tokens ANTI JOIN stored.gone_texts USING (doc_key);
COMMENT ON VIEW tokens IS 'The cleaned words of each document, from medgloss preprocess.';

CREATE VIEW word_vectors AS SELECT * FROM stored.vectors;
COMMENT ON VIEW word_vectors IS 'The vectors of the active Word2Vec model.';

CREATE VIEW terminologies AS SELECT * FROM stored.terminologies;
COMMENT ON VIEW terminologies IS 'The loaded terminologies.';

CREATE VIEW concepts AS SELECT * FROM stored.concepts;
COMMENT ON VIEW concepts IS 'A row for each concept of each terminology.';

CREATE VIEW concept_names AS SELECT * FROM stored.names;
COMMENT ON VIEW concept_names IS 'Every name of each concept, the preferred one included.';

CREATE VIEW concept_relations AS SELECT * FROM stored.relations;
COMMENT ON VIEW concept_relations IS 'Links between concepts, such as from a concept to its parent.';

CREATE VIEW concept_codes AS SELECT * FROM stored.codes;
COMMENT ON VIEW concept_codes IS 'The codes of concepts in other vocabularies.';

CREATE VIEW retired_concepts AS SELECT * FROM stored.retired;
COMMENT ON VIEW retired_concepts IS 'Concept ids that are no longer current.';

CREATE VIEW semantic_types AS SELECT * FROM stored.semantic_types;
COMMENT ON VIEW semantic_types IS 'The types of concept in each terminology.';

CREATE VIEW labelled_texts AS SELECT dataset, doc_id, text, source_id, split FROM stored.texts;
COMMENT ON VIEW labelled_texts IS 'The texts of the labelled sets.';

CREATE VIEW labels AS SELECT dataset, * EXCLUDE (dataset) FROM stored.labels;
COMMENT ON VIEW labels IS 'The gold spans of the labelled sets.';

CREATE VIEW splits AS SELECT dataset, doc_id, source_id, split FROM stored.texts;
COMMENT ON VIEW splits IS 'Which split each labelled text is in.';

CREATE VIEW runs AS SELECT * FROM stored.runs;
COMMENT ON VIEW runs IS 'A row for each command or flow that opened the workspace for writing.';

CREATE VIEW models AS SELECT * FROM stored.models;
COMMENT ON VIEW models IS 'The trained models.';

CREATE VIEW metrics AS SELECT * FROM stored.metrics;
COMMENT ON VIEW metrics IS 'The scores of models, from training and evaluation.';

CREATE VIEW learning_curves AS SELECT * FROM stored.learning_curves;
COMMENT ON VIEW learning_curves IS 'The loss and development score of each model as it trained.';

CREATE VIEW confusions AS SELECT * FROM stored.confusions;
COMMENT ON VIEW confusions IS 'What models predicted in place of the gold answer, and how often.';
