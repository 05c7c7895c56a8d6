"""Correlate each word's surprisal with its mean reading time in the Natural Stories corpus."""

import argparse
import csv

import pandas as pd

import elmo_hf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", help="naturalstories_RTS/processed_wordinfo.tsv")
parser.add_argument("--model", default="bundled")
arguments = parser.parse_args()

words = pd.read_csv(arguments.table, sep="\t", quoting=csv.QUOTE_NONE, keep_default_na=False)
in_order = words.sort_values(["item", "zone"])
result = elmo_hf.score(in_order, arguments.model, word_column="word", group_column="item")
rows = pd.DataFrame(result.rows)
print(f"{len(rows):,} words in {len(result.sentences)} sentences")
for direction in ("forward", "backward"):
    correlation = rows[f"{direction}_surprisal"].corr(rows["meanItemRT"])
    print(f"{direction}: Pearson's r is {correlation:.2f}")
