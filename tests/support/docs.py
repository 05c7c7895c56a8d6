"""Extract the Python and the commands from the manual's pages."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
SHELL = re.compile(r"^```(?:sh|bash)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SUBSTITUTION = re.compile(r"\$\(([^)]*)\)")
OPTIONAL = re.compile(r"\[-[^]]*\]+(?:\.\.\.)?")  # in a synopsis, such as [--json | --tsv]
PROGRAMS = {"elmo-hf", "elmo_hf_cli"}  # the second follows `-m`
OPERATORS = {"|", "||", "&&", "&", ";", "<", ">", ">>"}


def code_of(page):
    return "\n".join(SNIPPET.findall(page.read_text("utf-8")))


def commands_of(page):
    """Yield the arguments of each `elmo-hf` command in a page's shell blocks.

    A synopsis also gives the flags that it shows in brackets, whose values are only placeholders.
    """
    script = "\n".join(SHELL.findall(page.read_text("utf-8"))).replace("\\\n", " ")
    for line in [*script.splitlines(), *SUBSTITUTION.findall(script)]:
        optional_flags = re.findall(r"--[\w-]+", " ".join(OPTIONAL.findall(line)))
        lexer = shlex.shlex(OPTIONAL.sub("", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(lexer)
        for at, word in enumerate(words):
            if word in PROGRAMS:
                arguments = takewhile(lambda x: x not in OPERATORS, words[at + 1 :])
                yield list(arguments), optional_flags
