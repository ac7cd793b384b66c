"""What counts as a secret, and what is left alone."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sidecar.support.redaction import (
    REDACTED,
    find_secrets,
    is_sensitive_key,
    redact,
    redact_text,
)

# Assembled here, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4e5" * 4
JWT = f"eyJ{BODY}.eyJ{BODY}.{BODY}"
VENDOR_KEYS = [
    *(prefix + BODY for prefix in ("sk-", "ghp_", "gho_", "github_pat_", "glpat-", "AIza")),
    *(prefix + BODY for prefix in ("sk_live_", "npm_", "hf_")),
    *(prefix + "Q7" * 8 for prefix in ("AKIA", "ASIA")),
    "xoxb-" + "12345-67890-abcde",
    "sk-" + "x" * 40,
    "sk-ant-" + "no-digits-" * 3,
]


def pem(label, end=True):
    return f"-----BEGIN {label}-----\n{BODY}\n" + (f"-----END {label}-----" if end else "")


def test_keys_are_split_at_punctuation_and_humps():
    sensitive = """password PASSWD passPhrase db.password DBPassword secret_name clientSecret
        credential AWS_CREDENTIALS apikey apiKey APIKey x-api-key Proxy-Authorization set_cookie
        bearer JWTIssuer token accessToken oauth2Token GITHUB_TOKEN auth[token] private_key
        sshPrivateKeyPath PGPASSWORD DB_PASS MYSQL_PWD SSHPASS SIGNING_KEY authtoken"""
    harmless = """max_tokens inputTokens token_count tokenType primary_key publicKey key api
        secretary SECRETARY passwords cookiecutter rapid_key private_keyboard subtoken PWD OLDPWD
        bypass first_pass proxy_pass signing_key_id"""
    assert [key for key in sensitive.split() if not is_sensitive_key(key)] == []
    assert [key for key in ["", *harmless.split()] if is_sensitive_key(key)] == []


@pytest.mark.parametrize(
    "marked",
    [
        "password=«hunter2» next",
        "run --api-key=«k» --max_tokens=5",
        "accessToken = «abc»\nmore",
        "export DB_SECRET=\"«two words»\" B_TOKEN='«it\\'s»' x",
        'password="«two\nlines»" x',
        'password="«never closed»\nnext',
        "opts=password=«x»",
        'monkey="token=«x» y"',
        'env["API_KEY"] = "«x»"',
        '{"user":"u","password":"«a\\"b»","n":1}',
        '{"db password (live)" :\n "«x»", "secret": «1234», "n": 1}',
        "{'token': '«x»', 'a': 'b'}",
        '"{\\"token\\":\\"«x»\\",\\"a\\":\\"b\\"}"',
        "https://h/p?a=1&access_token=«x»&user[password]=«y»&b=2",
        "postgres://u:«pw»@db/main",
        "redis://:«p@ss:w#rd»@cache:6379 mail a@b",
        "smtp://apikey:«pw»@mail and on",
        "Authorization: «Bearer a b»\r\nAccept: */*",
        "proxy-authorization:«Digest a=1, response=2»",
        "Set-Cookie: «a=1; b=2»\nX-Api-Key: «k»\nHost: h",
        f"a «{pem('RSA PRIVATE KEY')}» b «{pem('PGP PRIVATE KEY BLOCK')}» c",
        f"cut short: «{pem('PRIVATE KEY', end=False)}»",
        f"private_key=«{pem('PRIVATE KEY')}» after",
        f"session-«{JWT}», then",
        f"line\\n«{VENDOR_KEYS[0]}»",
        "run PGPASSWORD=«x» DB_PASS=«x» MYSQL_PWD=«x» SIGNING_KEY=«x» psql",
        "STRIPE_KEY=«a1b2c3d4» pass=«a1b2c3d4» PWD=/home/a1b2c3d4",
        "token := \"«x»\"; 'secret' => '«y»'; password: str = '«z»'",
        "password=«$ecret1» token=«ab(c1» secret=«correct.horse»",
        "postgres://app:«a/b+c»@db:5432/main",
        f"https://«{BODY}»@h/r.git https://«{BODY}»:@h",
        "db:\n  user: app\n  password: «postgres» # local\n  port: 5432",
        "- token: \"«a b»\"\r\n- client_secret: '«c»'\r\n- passphrase: «two words»\r\n",
        "    12→  password: «x»\n+  db_pass: «y»",
        "a:\n  secret: |\n    «one\n\n    two»\n  next: 1",
        "log in with password: «hunter2», then {token: '«x»'}",
        "run --password «x» --api-key '«a b»' -token «y» --auth «a1b2c3d4» --user u",
        '["--token", "«x»", "--quiet"]',
        "mysql -u root -p«x» main; sshpass -p '«a b»' ssh h; docker login -u u -p «x» h",
        "curl -s -u me:«x» https://h",
        'curl -H "Authorization: «Bearer x»" -H \'Cookie: «a="1"; b=2»\' https://h',
        f"send Bearer «{BODY}» with it",
        *(f"use («{key}») here" for key in VENDOR_KEYS),
    ],
)
def test_only_the_marked_parts_are_replaced(marked):
    parts = marked.replace("»", "«").split("«")
    expected = REDACTED.join(parts[::2])
    assert redact_text("".join(parts)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "max_tokens=5 primary_key=id token_count=3",
        '{"inputTokens":"5","key":"v"}',
        "the password is kept in a cookie jar",
        'password="" token=',
        "if token == other",
        "http://localhost:3000/@vite/client http://h:80?to=a@b ssh://git@h:22/r",
        '{"url":"http://h:80","mail":"a@b"}',
        "sk-short ghp_short AKIA1 eyJ.a.b sk-learn-is-a-library-for-models",
        f"task-{BODY}",
        pem("PUBLIC KEY"),
        "PWD=/projects bypass=no pass=2 SORT_KEY=a1b2c3d4 cache_key=a1b2c3d4",
        'url := base + "?api_key=" + key\nthen retry with "backoff"',
        'input("Password: ") or print("Cookie: " + name)',
        'if apiKey == "" { return errMissing }',
        "refresh_token\n=== RUN TestHarvest",
        "token = await fetch()\nsecret = os.environ['S']\nthis.apiKey = apiKey;",
        "connect(token=token, password=None, secret=read(path)); all(token => token.ok)",
        "  apiKey: string;\n  password: str\n  token: Token,\n  secret: true",
        'TOKEN=$TOKEN API_KEY="<your key>" SECRET=$(cat file) API_KEY=sk-...',
        "token: ${{ secrets.TOKEN }}\npassword_file: /run/db\nsecretName: tls\nsecret:\n  a: b",
        "Token: the smallest unit of text\nIt asks for a password: type it in",
        'curl -H "Authorization: Bearer $TOKEN" postgres://u:${PASSWORD}@db',
        "--token TOKEN, --password-file f, --no-password h, --token --quiet, --token is new",
        "mysql -u root -p main; mkdir -p a; docker run -u 1:1 -p 80:80 docker://a:1@sha256:0",
        "http://h:4873/@scope/name http://h:${PORT}/@vite file://C:/a/b@c http://[::1]:80/@a",
        "\ud800\x00 żółć",
    ],
)
def test_harmless_text_is_left_alone(text):
    assert redact_text(text) == text


def test_a_value_is_redacted_throughout_and_not_in_place():
    value = {
        "auth": {"apiKey": {"any": ["thing"]}, "password": 7, "max_tokens": 5},
        "list": ["token=x", None, True, 1.5],
        "https://u:pw@h": "kept",
    }
    before = json.dumps(value)
    assert redact(value) == {
        "auth": {"apiKey": REDACTED, "password": REDACTED, "max_tokens": 5},
        "list": [f"token={REDACTED}", None, True, 1.5],
        f"https://u:{REDACTED}@h": "kept",
    }
    assert json.dumps(value) == before


def test_a_value_is_judged_by_the_flag_or_the_doubtful_key_before_it():
    value = {"args": ["--token", "x", "--token", "-q", 1], "MAPS_KEY": BODY, "HOT_KEY": "F1"}
    args = ["--token", REDACTED, "--token", "-q", 1]
    assert redact(value) == {"args": args, "MAPS_KEY": REDACTED, "HOT_KEY": "F1"}


def test_secrets_are_found_in_order_and_once_each():
    text = f"é x://u:pw@h token={VENDOR_KEYS[0]} --password p secret=s {JWT}"
    assert [(text[start:end], kind) for start, end, kind in find_secrets(text)] == [
        ("pw", "URL credential"),
        (VENDOR_KEYS[0], "API key"),
        ("p", "flag"),
        ("s", "named value"),
        (JWT, "JWT"),
    ]


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_the_deepest_value_is_reached(opening, closing):
    def nested(text):
        return json.loads(f'{opening * 500}"{text}"{closing * 500}')

    assert redact(nested("token=x")) == nested(f"token={REDACTED}")


NOISE = st.lists(
    st.sampled_from([*"\"'\\=:&@ \n", "://", "token", "a", "eyJ", "sk-", "Cookie"]), max_size=12
).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(NOISE, st.sampled_from([*VENDOR_KEYS, JWT, "x://u:hunter2@h"]), NOISE)
def test_no_surroundings_hide_a_secret(before, secret, after):
    assert secret.removesuffix("@h")[-7:] not in redact_text(f"{before} {secret} {after}")
