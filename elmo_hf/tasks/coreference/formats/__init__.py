"""These are the formats of documents with their clusters of mentions."""

from elmo_hf.tasks.reading import Formats

from . import clusters, conll2012, corefud, fastcoref, gum, ontonotes, preco


def _from_tuple(row: object) -> dict[str, object] | None:
    match row:
        case [sentences, mentions]:
            return {"sentences": sentences, "clusters": mentions}
    return None


FORMATS = Formats(
    of_files={"conllu": corefud, "gum": gum, "columns": conll2012},
    of_tables=[ontonotes, preco, fastcoref, clusters],
    from_tuple=_from_tuple,
    other_containers=["tsv", "csv"],
    headings=["sentences", "clusters", "mention_clusters", "text", "tokens"],
)
