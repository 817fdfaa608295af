"""The examples in the manual."""

import re
import shlex
import subprocess

from tests.support import commands
from tests.support.outside import ROOT


def examples(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def follow(page, replacing=()):
    """Run a page's commands in the working directory, but for those that run the tests."""
    text = "".join(examples(page, "sh"))
    for old, new in dict(replacing).items():
        text = text.replace(old, new)
    for line in text.splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "aflakpy":
            done = commands.aflakpy(*words)
            assert done.status == 0, f"{line}: {done.err}"
        elif program != "make":
            subprocess.run(line, shell=True, check=True)
