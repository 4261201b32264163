#!/usr/bin/env python3
"""Runs the examples of the manual as they stand on its pages, and checks its links.

A block of `sh` or `python` is run, and a block of `text` right after it is what it must print. One whose first line is a
comment with a file's name is saved as that file. It needs the package installed, with pyarrow and Polars.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PAGES = ["README.md", "docs/tutorial.md", "docs/cookbook.md", "docs/python.md", "docs/hadoop.md"]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
# `.ci/run` runs these lines of the README itself.
BUILDING = re.compile(r"^(pip install|cargo) .*\n", re.MULTILINE)


def run_page(page, folder):
    shutil.copytree(REPOSITORY / "jobs", folder / "jobs")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    commands, python = [], ""
    for language, code, printed in BLOCK.findall((REPOSITORY / page).read_text()):
        if saved := re.match(r"# (\w+\.py)\n", code):
            (folder / saved[1]).write_text(code)
        elif language == "sh":
            commands.append((["bash", "-euo", "pipefail", "-c", BUILDING.sub("", code)], printed))
        elif language == "python":
            python += code
    if python:
        commands.append(([sys.executable, "-c", python], ""))
    if not commands:
        yield f"{page} has no example"
    for command, printed in commands:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        if done.returncode != 0 or printed not in ("", done.stdout):
            yield f"{page}:\n{command[-1]}\ngave the status {done.returncode}, and:\n{done.stdout}{done.stderr}"


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links():
    for page in [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            if not path.exists() or anchor and anchor not in anchors(path):
                yield f"{page.name} links to {target}#{anchor}, which is not there"


def main():
    faults = list(broken_links())
    for page in PAGES:
        with tempfile.TemporaryDirectory() as folder:
            faults += run_page(page, Path(folder))
    print("\n\n".join(faults) or f"The examples of {len(PAGES)} pages work.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
