"""Convert the published releases, and push each to ORGANISATION/elmo-NAME on the Hub."""

import argparse
from pathlib import Path

from elmo_hf.conversion import convert
from elmo_hf.conversion.catalogue import releases
from elmo_hf.sharing.hub import push_folder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("organisation")
parser.add_argument("names", nargs="*", metavar="NAME", help="from `elmo-hf list` (default: all)")
parser.add_argument("--folder", type=Path, default=Path(), help="keeps the models for a rerun")
parser.add_argument("--private", action="store_true")
arguments = parser.parse_args()

failed = []
for name in arguments.names or releases():
    folder = arguments.folder / f"elmo-{name}"
    try:
        if not folder.exists():
            convert(name, folder)
        print(
            push_folder(
                folder, f"{arguments.organisation}/{folder.name}", arguments.private or None
            )
        )
    except (OSError, ValueError) as error:
        print(f"{name}: {error}")
        failed.append(name)
if failed:
    raise SystemExit(f"Not published: {' '.join(failed)}")
