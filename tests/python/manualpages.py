"""Follows a page of the manual as a reader would, from the page's own text.

What a fenced block means:

- After a line that ends with a file's name, as in "Save this as `train.py`:", it is that file. If its language is
  `diff`, it is an edit of that file, with a line "@@" between the places.
- An `sh` block has one command on each line, and each runs in a shell of its own. It must exit with 0, unless its
  comment says "exits with N".
- A `text` block quotes the output of the command before it.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from common import CLI

ROOT = Path(__file__).parents[2]
FENCED = re.compile(r"(?:`(?P<file>[\w./-]+\.\w+)`:\n+)?^```(?P<language>\w*)\n(?P<text>.*?)^```$", re.M | re.S)


@dataclass
class Block:
    file: str | None
    language: str
    text: str


@dataclass
class Command:
    line: str
    stdout: str
    stderr: str
    quoted: str = ""

    def assert_prints_quoted(self, pattern):
        """Whatever matches in the page's quotation must be in the real output too."""
        quoted = set(re.findall(pattern, self.quoted))
        assert quoted, f"The page quotes nothing like {pattern} for: {self.line}"
        printed = self.stdout + self.stderr
        assert quoted <= set(re.findall(pattern, printed)), f"{self.line}\n{printed}"


def blocks_of(page, section=None):
    text = (ROOT / "docs" / page).read_text()
    text = text.split(f"\n## {section}\n")[1].split("\n## ")[0] if section else text
    return [Block(**match.groupdict()) for match in FENCED.finditer(text)]


def edited(text, diff):
    for place in diff.split("@@\n"):
        lines = place.splitlines()
        before, after = ("".join(line[1:] + "\n" for line in lines if not line.startswith(sign)) for sign in "+-")
        assert text.count(before) == 1, f"The file must have this exactly once:\n{before}"
        text = text.replace(before, after)
    return text


class Reader:
    """Works in a folder, with this Python and this build's layerscope-cli first on the PATH."""

    def __init__(self, folder, **variables):
        self.folder = folder
        self.commands = []
        path = os.pathsep.join([str(CLI.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
        # layerscope-cli would prefer an active environment to the PATH.
        inherited = {name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "CONDA_PREFIX")}
        self.environment = inherited | {"PATH": path, "COLUMNS": "200", "OMP_NUM_THREADS": "1"} | variables

    def follow(self, page, section=None):
        """Writes the files and runs the commands of docs/PAGE, in order."""
        for block in blocks_of(page, section):
            if block.language == "sh":
                for line in block.text.replace("\\\n", "").splitlines():
                    code = re.search(r"#.*exits with (\d+)", line)
                    self.commands.append(self.run(line, int(code[1]) if code else 0))
            elif block.language == "text":
                self.commands[-1].quoted += block.text
            elif block.file:
                file = self.folder / block.file
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(edited(file.read_text(), block.text) if block.language == "diff" else block.text)
        return self

    def run(self, line, code=0):
        words = ["bash", "-e", "-o", "pipefail", "-c", line]
        done = subprocess.run(words, cwd=self.folder, env=self.environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == code, f"{line}\n{done.stdout[-5000:]}{done.stderr[-5000:]}"
        return Command(line, done.stdout, done.stderr)

    def command(self, part):
        """The one command of the page that has this text in it."""
        (command,) = [command for command in self.commands if part in command.line]
        return command

    def source_of(self, file, part):
        """Such as "train.py:12", for the one line that has this text in it."""
        lines = (self.folder / file).read_text().splitlines()
        (number,) = [number for number, line in enumerate(lines, 1) if part in line]
        return f"{file}:{number}"
