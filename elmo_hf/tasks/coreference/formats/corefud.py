"""CorefUD is CoNLL-U with mentions in its last column, such as `Entity=(e1-person-1-)`."""

import re
from collections.abc import Iterator

from elmo_hf.io.conllu import Block, features, is_conllu, read_blocks
from elmo_hf.io.files import File
from elmo_hf.io.records import Notes

from .brackets import Mentions, edges_in
from .clusters import ClusteredDocument

NO_WORDS = "mentions left out for being a dropped word"
GAPS = "mentions left out for having a gap"
_PIECE = re.compile(r"\[(\d+)/\d+\]")  # after the cluster's name, in a mention with a gap

recognise = is_conllu


def read(file: File, notes: Notes) -> Iterator[ClusteredDocument]:
    notes.choose("words from column 2, mentions from Entity= in column 10")
    blocks: list[Block] = []
    for block in read_blocks(file):
        if blocks and any(re.match(r"#\s*newdoc\b", line) for line in block.comments):
            yield _document(file, blocks, notes)
            blocks = []
        if block.rows:
            blocks.append(block)
    if blocks:
        yield _document(file, blocks, notes)


def _document(file: File, blocks: list[Block], notes: Notes) -> ClusteredDocument:
    mentions, position = Mentions(), 0
    for line, cells in (row for block in blocks for row in block.rows):
        is_a_word = cells[
            0
        ].isdigit()  # an empty node stands for a dropped word, between two others
        edges = edges_in(features(cells[-1]).get("entity", "_"))
        if edges is None:
            raise file.place(line).error(
                f"{cells[-1]!r:.60} does not mark mentions as CorefUD does"
            )
        for edge in edges:
            name = edge.name.partition("-")[0]  # attributes follow it
            last = position if is_a_word else position - 1
            mentions.add(edge._replace(name=name), position, last, file.place(line))
        position += is_a_word

    place = file.place(blocks[0].rows[0].line)
    clusters = []
    for name, spans in zip(mentions.spans, mentions.clusters(place), strict=True):
        if piece := _PIECE.search(name):
            notes.count(GAPS, len(spans) if piece[1] == "1" else 0)
        else:
            clusters.append([(first, last) for first, last in spans if first <= last])
            notes.count(NO_WORDS, len(spans) - len(clusters[-1]))
    sentences = [[cells[1] for _, cells in x.rows if cells[0].isdigit()] for x in blocks]
    return ClusteredDocument(place, sentences, clusters)
