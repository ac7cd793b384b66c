"""A turnstile holds no thread up for good."""

from concurrent.futures import ThreadPoolExecutor

from agent_sidecar.support.turnstile import Turnstile
from tests.harness import PATIENCE


def test_a_thread_that_is_stuck_inside_is_left_behind():
    turnstile = Turnstile()

    def go_through():
        with turnstile.passing(), turnstile.passing():
            return True

    with ThreadPoolExecutor(3) as others, turnstile.passing():
        assert all(one.result(PATIENCE) for one in [others.submit(go_through) for _ in range(3)])
