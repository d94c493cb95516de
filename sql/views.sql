-- What analysts see. Each view in the schema `stored` lists the Parquet files of one table.

CREATE VIEW stored.gone_texts AS SELECT doc_key FROM stored.superseded WHERE text_gone;

CREATE VIEW documents AS
SELECT * EXCLUDE (doc_key) FROM stored.documents ANTI JOIN stored.superseded USING (doc_key);

CREATE VIEW mentions AS
SELECT
    corpus, doc_id, start_char, end_char, text, label, concept_id, concept_name, semantic_type, score, method,
    section, negated, uncertain, historical, family, hypothetical, cue, run_id, terminology, span_score, allergy
FROM stored.mentions ANTI JOIN stored.gone_texts USING (doc_key);

CREATE VIEW sense_candidates AS
SELECT
    * EXCLUDE (doc_key),
    rank() OVER (PARTITION BY corpus, doc_id, start_char, end_char ORDER BY score DESC) AS rank
FROM stored.candidates ANTI JOIN stored.gone_texts USING (doc_key);

CREATE VIEW abbreviations AS
SELECT * EXCLUDE (doc_key) FROM stored.abbreviations ANTI JOIN stored.gone_texts USING (doc_key);

CREATE VIEW tokens AS
SELECT * EXCLUDE (doc_key) FROM stored.tokens ANTI JOIN stored.gone_texts USING (doc_key);

CREATE VIEW word_vectors AS SELECT * FROM stored.vectors;

CREATE VIEW terminologies AS SELECT * FROM stored.terminologies;
CREATE VIEW concepts AS SELECT * FROM stored.concepts;
CREATE VIEW concept_names AS SELECT * FROM stored.names;
CREATE VIEW concept_relations AS SELECT * FROM stored.relations;
CREATE VIEW concept_codes AS SELECT * FROM stored.codes;
CREATE VIEW retired_concepts AS SELECT * FROM stored.retired;
CREATE VIEW semantic_types AS SELECT * FROM stored.semantic_types;

CREATE VIEW labelled_texts AS SELECT dataset, doc_id, text, source_id, split FROM stored.texts;
CREATE VIEW labels AS SELECT dataset, * EXCLUDE (dataset) FROM stored.labels;
CREATE VIEW splits AS SELECT dataset, doc_id, source_id, split FROM stored.texts;

CREATE VIEW runs AS SELECT * FROM stored.runs;
CREATE VIEW models AS SELECT * FROM stored.models;
CREATE VIEW metrics AS SELECT * FROM stored.metrics;
CREATE VIEW learning_curves AS SELECT * FROM stored.learning_curves;
CREATE VIEW confusions AS SELECT * FROM stored.confusions;
CREATE VIEW rejects AS SELECT * FROM stored.rejects;
