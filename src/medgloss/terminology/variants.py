"""Other ways of writing a name, which terminologies leave to the reader.

A variant means the same as its name, or something that the name covers: "colon cancer" is a variant of
"Colonic Neoplasms", but "colon tumor" is no variant of "colon cancer". A name that the terminology gives
always beats a variant.
"""

from collections.abc import Iterable

import polars as pl

Rule = tuple[str, str]

ORGANS = dict(
    pair.split(":")
    for pair in """abdomen:abdominal aorta:aortic artery:arterial bowel:intestinal brain:cerebral
    cerebellum:cerebellar colon:colonic cornea:corneal duodenum:duodenal endometrium:endometrial
    esophagus:esophageal eye:ocular heart:cardiac intestine:intestinal kidney:renal larynx:laryngeal
    liver:hepatic lung:pulmonary mouth:oral muscle:muscular nose:nasal ovary:ovarian pancreas:pancreatic
    prostate:prostatic rectum:rectal retina:retinal skin:cutaneous spine:spinal spleen:splenic
    stomach:gastric testis:testicular uterus:uterine vein:venous""".split()
)
_ORGAN = "|".join([*ORGANS, *ORGANS.values()])
_SITE = "|".join([*ORGANS, "bladder", "bone", "breast", "joint", "nerve", "thyroid"])
_ROOTS = {"brain": "encephalo", "kidney": "nephro", "liver": "hepato", "muscle": "myo", "retina": "retino"}
_HEADS = {
    "neoplasm": "tumor cancer carcinoma malignancy",
    "tumou?r": "neoplasm",
    "cancer": "carcinoma malignancy",
    "disease": "disorder",
    "disorder": "disease disturbance dysfunction",
    "ha?emorrhage": "bleeding bleed",
    "injur(?:y|ie)": "damage",
    "insufficiency": "failure",
    "hypersensitivity": "allergy",
}
_SALTS = (
    "acetate besylate bitartrate calcium citrate dihydrochloride disodium fumarate hydrobromide "
    "hydrochloride maleate mesylate potassium sodium succinate sulfate tartrate"
).replace(" ", "|")
_ADJECTIVES = (
    ("(hyper|hypo)tension", "tensive"),
    (r"(.{2,}(?:em|ur|pen|phren|ton|pleg|phob|therm|ox|ax|alg|phas|card|rex|ythm))ia", "ic"),
    (r"(.{2,}(?:path|troph|megal|cephal))y", "ic"),
    (r"(.*(?:kine|pla|pare|o|ly))si[as]", "tic"),
    (r"(.{2,}lep)sy", "tic"),
    (r"(.*ha?emorrhag)e", "ic"),
    (r"(.*toxic)ity", ""),
    (r"(asthma|.*edema)", "tic"),
    (r"(diabet)es(?: mellitus)?", "ic"),
    (r"(.*thyroid)ism", ""),
)
_PHRASE = r"([a-z][a-z' -]*[a-z])"

# Each group of rules rewrites the names, and what the groups before it made of them.
_GROUPS: tuple[Iterable[Rule], ...] = (
    [(r"^(.{4,}?)(?: \((?:disorder|finding|procedure|substance|product)\)|,? nos|, unspecified)$", "$1")],
    [
        (rf"^{_PHRASE}, ([a-z][a-z\d' -]*[a-z\d])$", "$2 $1"),
        (rf"^{_PHRASE}, {_PHRASE}, {_PHRASE}$", "$3 $2 $1"),
        (rf"^{_PHRASE}, (type \w+)$", "$1 $2"),
        (rf"^{_PHRASE} of (?:the )?({_SITE})$", "$2 $1"),
    ],
    [
        *((rf"^(.* )?{noun} ([a-z].*)$", f"${{1}}{adjective} $2") for noun, adjective in ORGANS.items()),
        *((rf"^(.* )?{adjective} ([a-z].*)$", f"${{1}}{noun} $2") for noun, adjective in ORGANS.items()),
        # A Unicode word boundary would put the whole group on a slow engine, for any name with an accent.
        (r"(?-u:\b)urinary (bladder .*)$", "$1"),
        (r"^(.*diabetes) mellitus(.*)$", "$1$2"),
    ],
    [
        *((rf"^([^,]+) {head}s?$", f"$1 {new}") for head, others in _HEADS.items() for new in others.split()),
        *((rf"^({_ORGAN}) diseases?$", f"$1 {new}") for new in ("dysfunction", "impairment")),
        *((rf"^{organ} diseases?$", f"{root}pathy") for organ, root in _ROOTS.items()),
    ],
    [
        (rf"^({_SITE}) ([a-z]+)$", "$2 of the $1"),
        (r"^neoplasms?$", "cancer"),
        (rf"^([a-z]{{4,}}(?:ine?|ol|ole|one|ide|am|an|il|ib|at|ir)) (?:{_SALTS})$", "$1"),
        (r"^([a-z]{3,})ic acid$", "${1}ate"),
        *((f"^{noun}$", f"${{1}}{ending}") for noun, ending in _ADJECTIVES),
    ],
)


def variants(names: pl.DataFrame) -> pl.DataFrame:
    """The rows of `names` once more for each variant, with that as their `name`."""
    name = pl.col("name")
    known = names.with_columns(name.str.to_lowercase())
    for rules in _GROUPS:
        # One pass with all the group's patterns leaves few names for the passes with each.
        some = known.filter(name.str.contains("|".join(f"(?:{pattern})" for pattern, _ in rules)))
        made = [
            some.filter(name.str.contains(pattern)).with_columns(name.str.replace(pattern, replacement))
            for pattern, replacement in rules
        ]
        known = pl.concat([known, *made])
    return known.slice(len(names)).unique(["concept", "name"])
