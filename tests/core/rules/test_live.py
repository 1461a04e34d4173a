"""What the rules cannot read still reaches the upstream."""

import httpx2

from tests.agent import DIALECTS, Agent
from tests.running import RunningProxy


def test_the_upstream_judges_a_number_out_of_range(fake_deepseek):
    with RunningProxy(fake_deepseek.url, "--profile", "official") as proxy:
        for dialect in DIALECTS:
            agent = Agent(dialect, temperature="HERE")
            for number in (b"1e999", b"9" * 5000):
                body = agent.body().replace(b'"HERE"', number)
                response = httpx2.post(proxy.url + agent.path, content=body)
                assert fake_deepseek.requests[-1].body == body
                assert response.status_code == fake_deepseek.requests[-1].status
                assert response.headers["x-seekmend-findings"] == "NUMBER_OUT_OF_RANGE"
