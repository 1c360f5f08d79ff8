"""A table as people save it gives the same cache as a clean one."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rdkit import Chem

from pipeline.store.reader import Cache
from tests.helpers import load, snapshot

ROWS = [
    ("CCO", "-0.77"),
    ("c1ccccc1", "1234.5"),
    ("[Na+].[Cl-]", ""),
    ("C[C@H](N)C(=O)O", "2"),
    ("C", "1e-3"),
    ("CCO", "0.5"),
]
VALUES = [-0.77, 1234.5, np.nan, 2, 1e-3, 0.5]
CLEAN = "smiles,logs\n" + "".join(f"{smiles},{value}\n" for smiles, value in ROWS)
GERMAN = "smiles;logs\n" + "".join(f"{s};{v.replace('.', ',')}\n" for s, v in ROWS)


def sdf():
    records = []
    for smiles, value in ROWS:
        mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
        records.append(f"{Chem.MolToMolBlock(mol)}>  <logs>  (1)\n{value}\n\n$$$$\n")
    return "".join(records)


def parquet():
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"smiles": [smiles for smiles, _ in ROWS], "logs": VALUES}), sink)
    return sink.getvalue().to_pybytes()


FORMS = {
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.CSV": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "utf16.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "western.csv": ("Löslichkeit in µM\n" + CLEAN).encode("cp1252"),
    "semicolons.csv": GERMAN,
    "sep-line.csv": "sep=;\n" + GERMAN.replace("1234,5", "1.234,5"),
    "thousands.csv": CLEAN.replace("1234.5", '"1,234.5"').replace("-0", "\N{MINUS SIGN}0"),
    "spaces.csv": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "empty-rows.csv": "\n,\n" + CLEAN.replace("\nC,", "\n\n , \nC,") + ",\n\n",
    "title.csv": "Solubility of some SMILES,\nMeasured 2024\n\n" + CLEAN,
    "german-title.csv": "Messung 3, Teil 2;\n" + GERMAN,
    "na.csv": CLEAN.replace("],\n", "],NA\n"),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "indexed.csv": "".join(
        f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(CLEAN.split())
    ),
    "unnamed.csv": CLEAN.replace("smiles", "Structure"),
    "respelled.csv": CLEAN.replace("CCO", "[H]O[CH2:1]C").replace("c1ccccc1", "C1=CC=CC=C1"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "list.smi": CLEAN.replace(",", " "),
    "records.sdf": sdf().replace("\n", "\r\n"),
    "typed.parquet": parquet(),
}


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_graphs_labels_and_split(run_pipeline, name):
    write("clean.csv", CLEAN)
    write(name, FORMS[name])
    run_pipeline("ingest --dataset clean.csv")
    assert (
        "Task: regression, on 'logs'" in run_pipeline(f"ingest --dataset {name} --name form").stderr
    )
    assert snapshot("shards/form/graphs") == snapshot("shards/clean/graphs")
    np.testing.assert_array_equal(load("form").targets[:, 0], np.float32(VALUES))
    assert (
        Cache("shards").dataset("form").labels.split
        == Cache("shards").dataset("clean").labels.split
    )


def test_header_case_does_not_matter(run_pipeline):
    for name, text in (("a", CLEAN), ("b", CLEAN.replace("smiles,logs", " SMILES,LogS "))):
        write(f"{name}.csv", text)
        run_pipeline(f"ingest --dataset {name}.csv --target logs --smiles-column smiles")
    a, b = (Cache("shards").dataset(name).labels for name in "ab")
    assert (a.task, a.all_shards) == (b.task, b.all_shards)


def labelled(*labels, delimiter=","):
    rows = [("smiles", "y"), *(("C" * (i + 1), label) for i, label in enumerate(labels))]
    write("t.csv", "".join(delimiter.join(row) + "\n" for row in rows))


@pytest.mark.parametrize(
    ("labels", "option", "kind", "classes", "values"),
    [
        ("True FALSE true n/a", "", "binary", ("false", "true"), [1, 0, 1, np.nan]),
        ("active Inactive active", "", "binary", ("inactive", "active"), [1, 0, 1]),
        ("1.0 0 1", "", "binary", ("0", "1"), [1, 0, 1]),
        ("+ - +", "--target y", "binary", ("-", "+"), [1, 0, 1]),
        ("mutagen nonmutagen", "--target y", "binary", ("nonmutagen", "mutagen"), [1, 0]),
        ("None Mild Severe", "--target y", "multiclass", ("Mild", "None", "Severe"), [1, 0, 2]),
        ("1.5 - None 2", "", "regression", None, [1.5, np.nan, np.nan, 2]),
        ("-1 1 1", "", "binary", ("-1", "1"), [0, 1, 1]),
        ("low high Low mid mid high", "", "multiclass", ("high", "low", "mid"), [1, 0, 1, 2, 2, 0]),
        ("1 2 5 5 2 1", "--task multiclass", "multiclass", ("1", "2", "5"), [0, 1, 2, 2, 1, 0]),
        ("1.5 >10 <=0.1", "--censored bound", "regression", None, [1.5, 10, 0.1]),
        ("1.5 >10 2.5", "--censored missing", "regression", None, [1.5, np.nan, 2.5]),
    ],
)
def test_labels(run_pipeline, labels, option, kind, classes, values):
    labelled(*labels.split())
    run_pipeline(f"ingest --dataset t.csv {option}")
    task = Cache("shards").dataset().labels.task
    assert (task.kind, task.classes) == (kind, (classes,) if classes else ())
    np.testing.assert_array_equal(load().targets[:, 0], np.float32(values))


@pytest.mark.parametrize(
    ("labels", "delimiter", "message"),
    [
        ("1.5 >10 2", ",", "row 3, column 'y': '>10' is a bound, not a value. Pass --censored"),
        ("1.5 2 3nM", ",", "row 4, column 'y': '3nM' is not a number"),
        ("1.5 2 inf", ",", "'inf' is not a number"),
        ("1.5 2 1e99", ",", "does not fit a regression task"),
        ("1,5 2,5 2.25", ";", "'2.25' is not written like the column's other numbers"),
        ("1,234 5", "\t", "'1,234' could be thousands or a decimal"),
        ("1 2 3 3 2 1", ",", "Pass --task multiclass or --task regression"),
        ('1.5 "2 3 4', ",", "row 3: a quote is not closed"),
    ],
)
def test_doubtful_labels_are_refused_with_the_cause(run_pipeline, labels, delimiter, message):
    labelled(*labels.split(), delimiter=delimiter)
    assert message in run_pipeline("ingest --dataset t.csv", fails=True).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smiles,a,b\nC,1.5,2.5\n", "--target from: 'a', 'b'"),
        ("reactant,product,y\nCC,CO,1.5\n", "--smiles-column from: 'reactant', 'product'"),
        ("name,y\nwater,1.5\n", "no column of SMILES"),
        ("smiles,y\n", "a header and no rows"),
        ("", "is empty"),
        ("smiles,y\nnothing,1.5\n", "no readable graph (row 2: not valid SMILES)"),
    ],
)
def test_ambiguous_tables_list_the_candidates(run_pipeline, text, message):
    write("t.csv", text)
    assert message in run_pipeline("ingest --dataset t.csv", fails=True).stderr


def test_bad_rows_are_counted_and_listed(run_pipeline):
    bad = ["C(", "CN(C)(C)(C)C", "C N", "", "=cmd()", "C" * 2001, "CCé"]
    write("t.csv", "smiles,y\nCC,0.5\n" + "".join(f"{s},1.5\n" for s in bad) + "CC,1,5\nCO,2.5\n")
    assert "unreadable rows: 8" in run_pipeline("ingest --dataset t.csv").stdout
    (listing,) = Path("shards/t/labels").glob("rejected-*.csv")
    rows = list(csv.DictReader(listing.read_text("utf-8").splitlines()))
    assert [int(row["row"]) for row in rows] == list(range(3, 11))
    assert "valence" in rows[1]["reason"] and "2,001 atoms" in rows[5]["reason"]
    assert rows[4]["text"] == "'=cmd()"
    assert load().targets[:, 0].tolist() == [0.5, 2.5]
    assert Cache("shards").dataset().read_labels(0)["row"].to_pylist() == [0, 9]


def test_a_split_column_and_many_binary_targets(run_pipeline):
    write("t.csv", "smiles,a,b,set,id\nC,1,,Train,7\nO,0,1,val,8\nN,,0,test,9\nS,1,1,,3\n")
    run_pipeline("ingest --dataset t.csv --split-column set")
    run_pipeline("build-deck --dataset t --k n-1")
    dataset = Cache("shards").dataset()
    assert dataset.read_split().tolist() == [0, 1, 2, -1]
    assert (dataset.labels.task.kind, dataset.labels.task.targets) == ("binary", ("a", "b"))
