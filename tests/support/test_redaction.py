"""What counts as a secret, and what is left alone."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sidecar.support.redaction import REDACTED, is_sensitive_key, redact, redact_text

# Assembled here, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4e5" * 4
JWT = f"eyJ{BODY}.eyJ{BODY}.{BODY}"
VENDOR_KEYS = [
    *(prefix + BODY for prefix in ("sk-", "ghp_", "gho_", "github_pat_", "glpat-", "AIza")),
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
        sshPrivateKeyPath"""
    harmless = """max_tokens inputTokens token_count tokenType primary_key publicKey key api
        secretary SECRETARY passwords cookiecutter rapid_key private_keyboard subtoken"""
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
