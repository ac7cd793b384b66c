"""Misses and false alarms of redaction, against those of the first release.

Made-up secrets are planted between the lines of real transcripts. The plantings are model-written
and model-labelled. Whatever is redacted where nothing was planted counts as a false alarm.
"""

import json
import random
import runpy
import string
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from agent_sidecar.support.redaction import REDACTED, redact_text

from ..measure import MB, Figure, medians
from .events import REPEATED

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"
RELEASE = "690a4f4:sidecar/agent_sidecar/support/redaction.py"
EACH = 20
PIECE = 6
"""A secret is missed if this many of its characters in a row are left."""

AWKWARD = [*REPEATED, "a_KEY=", "token: ", "--token ", "://a:/", "curl -u ", '"token=" ']

Redactor = Callable[[str], str]

# `§` stands for a password of 14 characters, and `¤` for a token of 40.
TUNED = [
    "PGPASSWORD=§ psql orchard",
    "export DB_PASS=§",
    "MYSQL_PWD=§",
    "SIGNING_KEY=¤",
    "STRIPE_KEY=¤",
    "export GITHUB_TOKEN=¤",
    '{"password": "§"}',
    'token := "¤"',
    "db:\n  password: §",
    "- client_secret: '¤'",
    "secret: |\n  ¤",
    "deploy --password § --quiet",
    '["--token", "¤"]',
    "mysql -u root -p§ orchard",
    "curl -u me:§ https://example.invalid",
    "postgres://app:§@db.example.invalid/orchard",
    "postgres://app:§/§@db.example.invalid/orchard",
    "https://¤@git.example.invalid/r.git",
    "Authorization: Bearer ¤",
    "use ghp_¤ here",
]
# Written after the rules, which were not changed to fit. Move one above if a rule is made for it.
HELD_OUT = [
    "machine example.invalid login me password §",
    "//registry.example.invalid/:_authToken=¤",
    "<password>§</password>",
    "Server=db;User Id=app;Pwd=§;Encrypt=true",
    "jdbc:mysql://db/orchard?user=app&password=§",
    "CREATE USER app WITH PASSWORD '§';",
    "ENV NPM_TOKEN ¤",
    "env:\n  - name: DB_PASSWORD\n    value: §",
    "environment:\n  - POSTGRES_PASSWORD=§",
    "    RABBITMQ_DEFAULT_PASS: §",
    "kubectl create secret generic db --from-literal=password=§",
    "helm install app --set auth.rootPassword=§",
    "redis-cli -a § ping",
    "aws configure set aws_secret_access_key ¤",
    "[default]\naws_secret_access_key = ¤",
    "spring.datasource.password=§",
    "define('DB_PASSWORD', '§');",
    '$env:SERVICE_TOKEN = "¤"',
    'new Client({ apiKey: "¤", retries: 3 })',
    'curl -H "PRIVATE-TOKEN: ¤" https://example.invalid',
    '{"auths": {"example.invalid": {"auth": "¤"}}}',
    "https://example.invalid/blob?sv=2024&sig=¤",
    "openssl pkcs12 -export -passout pass:§",
    "the staging password is §",
    "here is my key: ¤",
]


def run(folder: Path) -> Iterator[Figure]:
    yield _growth()
    release = subprocess.run(["git", "show", RELEASE], cwd=ROOT, capture_output=True, check=False)
    if release.returncode or not DATA.is_dir():
        print("redaction is skipped: it needs ../shared/data and git's history", file=sys.stderr)
        return
    (folder / "released.py").write_bytes(release.stdout)
    both = redact_text, runpy.run_path(str(folder / "released.py"))["redact_text"]
    tuned, held_out = _texts(DATA / "transcripts"), _texts(DATA / "recordings")

    for name, kinds, texts in ("tuned", TUNED, tuned), ("held-out", HELD_OUT, held_out):
        planted = list(_planted(kinds, texts))
        now, before = (sum(_is_missed(one, *case) for case in planted) for one in both)
        work = f"secrets missed of {len(planted)}, in {len(kinds)} {name} kinds"
        yield _against_release(work, now, before)
    for name, texts in {
        "tuned transcripts": tuned,
        "held-out transcripts": held_out,
        "held-out Python modules that mention a password": _modules(),
    }.items():
        now, before = (sum(_alarms(one, text) for text in texts) for one in both)
        size = sum(map(len, texts)) / MB
        yield _against_release(f"false alarms in {size:.1f} MB of {name}", now, before)
    slow, fast = medians(*(partial(_processor_time, one, tuned + held_out) for one in both))
    measured = f"{slow:.2f} s and {fast:.2f} s"
    yield Figure("processor time for the transcripts, against the release", measured, slow / fast)


def _growth() -> Figure:
    def timed(unit: str, size: int) -> Callable[[], float]:
        return partial(_processor_time, redact_text, ["a key: x://" + unit * (size // len(unit))])

    times = [medians(timed(unit, 500_000), timed(unit, 50_000), rounds=3) for unit in AWKWARD]
    long, short = max(times, key=lambda pair: pair[0] / pair[1])
    work = f"redacting 500 kB against 50 kB, the worst of {len(AWKWARD)} awkward strings"
    return Figure(work, f"{long * 1e3:.0f} ms and {short * 1e3:.0f} ms", long / short, at_most=20)


def _against_release(work: str, now: int, before: int) -> Figure:
    return Figure(f"{work}, against the release", f"{now} and {before}", now / max(before, 1))


def _texts(folder: Path) -> list[str]:
    """Each different string of the transcripts."""
    lines = (line for path in folder.rglob("*.jsonl") for line in path.read_bytes().splitlines())
    return sorted({text for line in lines if line.strip() for text in _strings(json.loads(line))})


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _modules() -> list[str]:
    """Code that handles secrets and holds none, from the standard library."""
    library = Path(sysconfig.get_path("stdlib"))
    paths = (path for where in ("", "http/", "urllib/") for path in library.glob(f"{where}*.py"))
    return [text for path in paths if "password" in (text := path.read_text(encoding="utf-8"))]


def _planted(kinds: list[str], texts: list[str]) -> Iterator[tuple[str, str]]:
    """Texts with a secret in each, and that secret."""
    chance = random.Random(0)
    hosts = [text for text in texts if "\n" in text]
    plain = string.ascii_letters + string.digits
    for kind in kinds * EACH:
        password = "".join(chance.choices(plain + "!%*+_", k=14))
        token = "".join(chance.choices(plain, k=40))
        lines = chance.choice(hosts).split("\n")
        lines.insert(chance.randrange(len(lines)), kind.replace("§", password).replace("¤", token))
        yield "\n".join(lines), password if "§" in kind else token


def _is_missed(redactor: Redactor, text: str, secret: str) -> bool:
    left = redactor(text)
    return any(secret[at : at + PIECE] in left for at in range(len(secret) - PIECE + 1))


def _alarms(redactor: Redactor, text: str) -> int:
    return redactor(text.replace(REDACTED, "x")).count(REDACTED)


def _processor_time(redactor: Redactor, texts: list[str]) -> float:
    start = time.process_time()
    for text in texts:
        redactor(text)
    return time.process_time() - start
