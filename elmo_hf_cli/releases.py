"""List the published models that `convert` can download."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="with addresses, terms and citations")


def run(arguments: Namespace) -> None:
    from elmo_hf.conversion.catalogue import releases

    if arguments.json:
        print(json.dumps([asdict(x) for x in releases().values()], indent=2, ensure_ascii=False))
        return
    print(f"{'name':<18}{'language':<10}{'licence':<14}description")
    for x in releases().values():
        print(f"{x.name:<18}{x.language or '-':<10}{x.license:<14}{x.description}")
