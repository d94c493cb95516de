-- Questions about mentions. These read only the public views, and must also run in DuckDB 1.0.
-- A document is a corpus and a doc_id, and a concept is a terminology and a concept_id.

CREATE MACRO in_context(body, from_char, to_char, width := 60) AS regexp_replace(
    CASE WHEN from_char > width THEN '…' ELSE '' END
    || substr(body, greatest(from_char - width, 0) + 1, least(from_char, width))
    || '«' || substr(body, from_char + 1, to_char - from_char) || '»'
    || substr(body, to_char + 1, width)
    || CASE WHEN substr(body, to_char + width + 1, 1) <> '' THEN '…' ELSE '' END,
    '\s+', ' ', 'g'
);
COMMENT ON MACRO in_context IS
    'A span of a text between « and », on one line, with width characters on each side.';

CREATE VIEW mentions_in_context AS
SELECT m.*, d.patient_id, d.encounter_id, d.date, in_context(d.text, m.start_char, m.end_char) AS context
FROM mentions m JOIN documents d USING (corpus, doc_id);
COMMENT ON VIEW mentions_in_context IS
    'Every mention, with the patient and date of its document and the words around it.';

CREATE VIEW affirmed_mentions AS
SELECT m.*, d.patient_id, d.encounter_id, d.date
FROM mentions m JOIN documents d USING (corpus, doc_id)
WHERE m.affirmed AND m.concept_id IS NOT NULL;
COMMENT ON VIEW affirmed_mentions IS
    'The linked mentions that are not negated, uncertain, hypothetical, of family or an allergy, with patient and date.';

CREATE VIEW allergies AS
SELECT * FROM mentions_in_context WHERE allergy AND NOT (negated OR uncertain OR hypothetical OR family);
COMMENT ON VIEW allergies IS 'The mentions of what the patient is said to be allergic to, in context.';

CREATE VIEW document_concepts AS
SELECT corpus, doc_id, patient_id, encounter_id, date, c.* EXCLUDE (corpus, doc_id)
FROM (
    SELECT corpus, doc_id, terminology, concept_id, concept_name, semantic_type,
           count(*) AS mentions, bool_and(historical) AS only_historical
    FROM mentions WHERE affirmed AND concept_id IS NOT NULL
    GROUP BY corpus, doc_id, terminology, concept_id, concept_name, semantic_type
) c JOIN documents USING (corpus, doc_id);
COMMENT ON VIEW document_concepts IS 'A row for each document and each concept that it affirms.';

CREATE VIEW patient_concepts AS
SELECT patient_id, terminology, concept_id, concept_name, semantic_type,
       count(*) AS documents, sum(mentions)::BIGINT AS mentions, min(date) AS first_date, max(date) AS last_date,
       bool_and(only_historical) AS only_historical
FROM document_concepts WHERE patient_id IS NOT NULL
GROUP BY patient_id, terminology, concept_id, concept_name, semantic_type;
COMMENT ON VIEW patient_concepts IS
    'A row for each patient and each concept that their documents affirm, in any corpus.';

CREATE VIEW concept_counts AS
SELECT terminology, concept_id, concept_name, semantic_type,
       count(*) AS documents, count(DISTINCT patient_id) AS patients, sum(mentions)::BIGINT AS mentions
FROM document_concepts
GROUP BY terminology, concept_id, concept_name, semantic_type;
COMMENT ON VIEW concept_counts IS 'How often each concept is affirmed.';

CREATE VIEW monthly_concepts AS
SELECT date_trunc('month', date)::DATE AS month, terminology, concept_id, concept_name, semantic_type,
       count(*) AS documents, count(DISTINCT patient_id) AS patients, sum(mentions)::BIGINT AS mentions
FROM document_concepts WHERE date IS NOT NULL
GROUP BY month, terminology, concept_id, concept_name, semantic_type;
COMMENT ON VIEW monthly_concepts IS 'How often each concept is affirmed in each month that has it.';

-- Two concepts have spans that do not overlap if one's first end precedes the other's last start.
CREATE VIEW concept_pairs AS
WITH placed AS (
    SELECT corpus, doc_id, terminology, concept_id, concept_name,
           min(end_char) AS first_end, max(start_char) AS last_start
    FROM mentions WHERE affirmed AND concept_id IS NOT NULL
    GROUP BY corpus, doc_id, terminology, concept_id, concept_name
)
SELECT a.terminology, a.concept_id, a.concept_name,
       b.terminology AS other_terminology, b.concept_id AS other_id, b.concept_name AS other_name,
       count(*) AS documents
FROM placed a JOIN placed b USING (corpus, doc_id)
WHERE (a.concept_id <> b.concept_id OR a.terminology <> b.terminology)
  AND (a.first_end <= b.last_start OR b.first_end <= a.last_start)
GROUP BY ALL;
COMMENT ON VIEW concept_pairs IS
    'Concepts that one document affirms in spans that do not overlap. Each pair is listed both ways round.';

CREATE VIEW abbreviation_senses AS
WITH short_forms AS (
    SELECT short_form FROM abbreviations
    UNION
    SELECT name FROM concept_names
    WHERE NOT preferred AND strlen(name) <= 10 AND regexp_full_match(name, '\S*\p{Lu}\S*\p{Lu}\S*')
),
senses AS (
    SELECT corpus, doc_id, text AS short_form, concept_name AS sense, terminology, concept_id
    FROM mentions SEMI JOIN short_forms ON text = short_form WHERE concept_id IS NOT NULL
    UNION ALL BY NAME
    SELECT corpus, doc_id, short_form, lower(long_form) AS sense FROM abbreviations
),
-- A long form counts as a sense of its own only where the document's uses got no concept.
in_documents AS (
    SELECT *, bool_or(concept_id IS NULL) OVER one_document AS defined
    FROM (SELECT DISTINCT * FROM senses)
    WINDOW one_document AS (PARTITION BY short_form, corpus, doc_id)
    QUALIFY concept_id IS NOT NULL OR count(concept_id) OVER one_document = 0
)
SELECT short_form, sense, terminology, concept_id, count(*) AS documents, count(*) FILTER (defined) AS defined_in
FROM in_documents
GROUP BY short_form, sense, terminology, concept_id;
COMMENT ON VIEW abbreviation_senses IS
    'What each abbreviation was taken to mean across all documents, whether they define it or not.';

CREATE VIEW unlinked_strings AS
SELECT min(text) AS text, method, list_sort(list(DISTINCT label) FILTER (label IS NOT NULL)) AS labels,
       count(*) AS mentions, count(DISTINCT (corpus, doc_id)) AS documents
FROM mentions WHERE concept_id IS NULL
GROUP BY lower(text), method
ORDER BY 4 DESC, 1;
COMMENT ON VIEW unlinked_strings IS 'The strings that got no concept, in any letter case, commonest first.';

-- On a join by one column, DuckDB drops the other concepts' rows while it reads the files.
CREATE MACRO stored.of_kind(concept) AS TABLE
SELECT mentions.* FROM mentions
JOIN (SELECT concept_id, list(terminology) AS having_it FROM descendants(concept) GROUP BY concept_id)
USING (concept_id)
WHERE list_contains(having_it, terminology);
COMMENT ON MACRO TABLE stored.of_kind IS 'The mentions of any kind of a concept.';

CREATE MACRO mentions_of(concept) AS TABLE
SELECT m.*, d.patient_id, d.encounter_id, d.date, in_context(d.text, m.start_char, m.end_char) AS context
FROM stored.of_kind(concept) m
JOIN (SELECT corpus, doc_id, patient_id, encounter_id, date, text FROM documents) d USING (corpus, doc_id);
COMMENT ON MACRO TABLE mentions_of IS 'Every mention of any kind of a concept, affirmed or not, in context.';

-- Of nested mentions, the outer one is shown.
CREATE MACRO documents_affirming(concept) AS TABLE
SELECT corpus, doc_id, patient_id, encounter_id, date, concepts, only_historical,
       in_context(text, shown.start_char, -shown.minus_end) AS context
FROM (
    SELECT corpus, doc_id, list_sort(list_distinct(list(concept_name))) AS concepts,
           bool_and(historical) AS only_historical,
           min({'historical': historical, 'start_char': start_char, 'minus_end': -end_char}) AS shown
    FROM stored.of_kind(concept) WHERE affirmed
    GROUP BY corpus, doc_id
) JOIN (SELECT corpus, doc_id, patient_id, encounter_id, date, text FROM documents) USING (corpus, doc_id);
COMMENT ON MACRO TABLE documents_affirming IS
    'A row for each document that affirms any kind of a concept, with one mention in context.';

-- A mention that overlaps one of the concept's own is the same words read another way.
CREATE MACRO cooccurring(concept) AS TABLE
WITH hits AS (
    SELECT corpus, doc_id, start_char, end_char
    FROM stored.of_kind(concept) WHERE affirmed
),
affirming AS (SELECT DISTINCT corpus, doc_id FROM hits),
others AS (
    SELECT DISTINCT corpus, doc_id, terminology, concept_id, concept_name, semantic_type
    FROM (FROM mentions SEMI JOIN affirming USING (corpus, doc_id) WHERE affirmed AND concept_id IS NOT NULL) m
    ANTI JOIN hits h
    ON m.corpus = h.corpus AND m.doc_id = h.doc_id AND h.start_char < m.end_char AND m.start_char < h.end_char
)
SELECT terminology, concept_id, concept_name, semantic_type, count(*) AS documents,
       count(*) / (SELECT count(*) FROM affirming) AS share
FROM others
GROUP BY terminology, concept_id, concept_name, semantic_type
ORDER BY 5 DESC, terminology, concept_id;
COMMENT ON MACRO TABLE cooccurring IS
    'The other concepts that are affirmed in the documents that affirm any kind of a concept, commonest first.';

CREATE MACRO counts_over_time(concept, period := 'month') AS TABLE
SELECT date_trunc(period, date)::DATE AS starting, count(hit) AS documents,
       count(DISTINCT patient_id) FILTER (hit) AS patients, count(*) AS all_documents,
       count(hit) / count(*) AS share
FROM (SELECT corpus, doc_id, patient_id, date FROM documents WHERE date IS NOT NULL) LEFT JOIN (
    SELECT DISTINCT corpus, doc_id, true AS hit
    FROM stored.of_kind(concept) WHERE affirmed
) USING (corpus, doc_id)
GROUP BY 1
ORDER BY 1;
COMMENT ON MACRO TABLE counts_over_time IS
    'For each day, week, month, quarter or year that has documents, how many affirm any kind of a concept.';
