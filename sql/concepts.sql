-- Finding concepts, and walking their hierarchies. All of this must also run in DuckDB 1.0, whose lambdas differ.

CREATE MACRO find_concepts(words) AS TABLE
WITH asked AS (SELECT lower(strip_accents(trim(words))) AS phrase),
matches AS (
    FROM (SELECT terminology, concept_id, name, preferred, lower(strip_accents(name)) AS folded FROM concept_names)
    ANTI JOIN (SELECT unnest(string_split(phrase, ' ')) AS word FROM asked) ON NOT contains(folded, word)
),
best AS (
    SELECT terminology, concept_id, name AS matched, folded = phrase AS exact
    FROM matches, asked
    QUALIFY row_number() OVER (
        PARTITION BY terminology, concept_id ORDER BY folded <> phrase, NOT preferred, length(name), name
    ) = 1
)
SELECT terminology, concept_id, name, semantic_type, matched, exact
FROM concepts JOIN best USING (terminology, concept_id)
ORDER BY NOT exact, length(matched), terminology, concept_id;
COMMENT ON MACRO TABLE find_concepts IS
    'Concepts with a name that holds all of the words, in any order, case or accents. Exact names come first.';

-- A misspelt name must not read as "no document has this", so it is an error.
CREATE MACRO concepts_named(concept) AS TABLE
WITH asked AS (SELECT trim(unnest(string_split(coalesce(concept::VARCHAR, ''), '|'))) AS given),
found AS (
    SELECT given, terminology, concept_id, 1 AS way FROM concepts JOIN asked ON concept_id = given
    UNION ALL
    SELECT given, terminology, replaced_by, 2 FROM retired_concepts JOIN asked ON concept_id = given
    WHERE replaced_by IS NOT NULL
    UNION ALL
    SELECT given, terminology, concept_id, CASE WHEN preferred THEN 3 ELSE 4 END
    FROM concept_names JOIN asked ON lower(name) = lower(given)
    WHERE length(name) <= length(concept::VARCHAR)
),
best AS (
    SELECT given, terminology, list_sort(list(DISTINCT concept_id)) AS ids
    FROM (FROM found QUALIFY way = min(way) OVER (PARTITION BY given, terminology))
    GROUP BY given, terminology
)
SELECT DISTINCT terminology, CASE
    WHEN ids IS NULL
    THEN error('No concept has the id or name "' || given || '". Search for it with find_concepts().')
    WHEN len(ids) > 1
    THEN error('"' || given || '" names several concepts of ' || terminology || '. Give one id: '
        || array_to_string(ids, ', ') || '.')
    ELSE ids[1] END AS concept_id
FROM asked LEFT JOIN best USING (given);
COMMENT ON MACRO TABLE concepts_named IS
    'The concept that an id or a name stands for in each terminology. Join several with |. An unknown or ambiguous name is an error.';

-- UNION visits each concept once, which ends the walk on a cycle; a column of depths would undo that.
-- Where two terminologies share a concept, a mention is filed under one of them only, so both are listed.
-- An id alone does not show that they share it, since any two code lists can both have a "001".
CREATE MACRO stored.walk(concept, upward) AS TABLE
WITH RECURSIVE steps AS (
    SELECT terminology,
           CASE WHEN upward THEN concept_id ELSE related_id END AS here,
           CASE WHEN upward THEN related_id ELSE concept_id END AS there
    FROM concept_relations WHERE relation = 'parent'
),
reached AS (
    SELECT terminology, concept_id FROM concepts_named(concept)
    UNION
    SELECT steps.terminology, there
    FROM steps JOIN reached ON steps.terminology = reached.terminology AND here = concept_id
),
-- DuckDB expects millions of rows from a recursion and few from a list, and orders later joins by that.
few AS (SELECT unnest(list(reached), recursive := true) FROM reached),
named AS (
    SELECT n.terminology, concept_id, lower(n.name) AS name, n.terminology = shared.terminology AS own
    FROM concept_names n
    JOIN (FROM few WHERE (SELECT count(*) FROM terminologies) > 1) shared USING (concept_id)
),
found AS (
    FROM few
    UNION
    SELECT terminology, concept_id FROM named QUALIFY bool_or(own) OVER (PARTITION BY concept_id, name)
    UNION
    -- No id is empty. Naming `steps` twice keeps DuckDB from reading the files again at each level, as
    -- MATERIALIZED would if the file format of 1.0 could hold that.
    SELECT terminology, there FROM steps WHERE strlen(here) = 0
)
SELECT unnest(list(described), recursive := true) FROM (
    SELECT terminology, concept_id, name, semantic_type FROM concepts SEMI JOIN found USING (terminology, concept_id)
) described;
COMMENT ON MACRO TABLE stored.walk IS 'What descendants and ancestors are made of.';

CREATE MACRO descendants(concept) AS TABLE FROM stored.walk(concept, false);
COMMENT ON MACRO TABLE descendants IS
    'A concept, given by id or name, and every kind of it: all that is below it by parent relations.';

CREATE MACRO ancestors(concept) AS TABLE FROM stored.walk(concept, true);
COMMENT ON MACRO TABLE ancestors IS
    'A concept, given by id or name, and all that is above it by parent relations.';

CREATE MACRO source_codes(concept) AS TABLE
SELECT terminology, concept_id, name, source, code
FROM concepts_named(concept)
JOIN concepts USING (terminology, concept_id)
JOIN concept_codes USING (terminology, concept_id)
ORDER BY terminology, concept_id, source, code;
COMMENT ON MACRO TABLE source_codes IS
    'The codes of a concept, given by id or name, in vocabularies such as SNOMED CT and ICD-10.';
