"""Slow servers, proxies and certificates. Every server here is a scripted one on this machine."""

import itertools
import ssl
import subprocess
import threading
import time

import pytest
from asked import judge_at, pairs
from loopback import serve

from howhard.datasets import source
from howhard.errors import JudgeError
from howhard.judges.asking import answers
from howhard.judges.backends import throttle
from howhard.judges.backends.protocol import open_client
from howhard.judges.replies import make_reply


def test_no_call_times_out_in_the_queue_of_a_server_that_takes_one_at_a_time():
    one_at_a_time = threading.Lock()

    def slowly(body, **_):
        with one_at_a_time:
            time.sleep(0.07)

    with serve(slowly) as server:
        assert None not in answers(judge_at(server.url, concurrency=96, timeout=4), pairs(100))
    assert len(server.calls) == 100


def test_slow_calls_still_run_side_by_side_if_the_server_can(monkeypatch):
    """On a simulated clock, each call takes 40 s of the 300 allowed, however many run."""
    now = [0.0]
    monkeypatch.setattr(throttle, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    limiter, (request,), rounds = throttle.Throttle(judge_at("http://127.0.0.1:1", concurrency=96)), pairs(1), []
    for _ in range(9):
        calls = []
        while limiter.has_room(request):
            calls.append(limiter.start_call(request))
        now[0] += 40
        for call in calls:
            limiter.end_call(call, make_reply("[[1]]", "m"))
        rounds.append(len(calls))
    assert (rounds[0], rounds[-1]) == (1, 96)


def test_the_timeout_holds_for_a_reply_that_drips():
    def drip(body, **_):
        return 200, (time.sleep(0.05) or "\n" for _ in itertools.repeat(None, 400)), {}

    with serve(drip) as server, pytest.raises(JudgeError, match=r"no reply within timeout = 0\.5 s"):
        answers(judge_at(server.url, timeout=0.5, attempts=1), pairs(1))


@pytest.fixture
def proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return monkeypatch


def test_prompts_for_this_machine_pass_by_the_proxy(proxies):
    with serve() as proxy, serve() as server:
        proxies.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        answers(judge_at(server.url), pairs(2))
    assert (len(proxy.calls), len(server.calls)) == (0, 2)


def test_a_socks_proxy_is_taken_and_one_that_cannot_be_is_named_without_its_password(proxies):
    elsewhere = judge_at("https://judge.invalid/v1")  # a client is made, and no call
    proxies.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    open_client(elsewhere).close()
    proxies.setenv("ALL_PROXY", "gopher://me:secret@127.0.0.1:1")
    with pytest.raises(JudgeError, match="ALL_PROXY") as raised:
        open_client(elsewhere)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_one_variable_names_a_private_authority_for_judges_and_downloads(proxies, tmp_path, variable):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*command, *subject], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "HOWHARD_DATA_MIRROR"):
        proxies.delenv(name, raising=False)
    proxies.setenv(variable, str(certificate))
    with serve(lambda body, path, **_: (200, "data", {}) if path.endswith("file") else None, tls=tls) as server:
        proxies.setattr(source, "GITHUB", f"{server.url}/")
        assert answers(judge_at(server.url, attempts=1), pairs(1)) == [0]
        assert source.fetch("file", None).read_text() == "data"
