import json
import subprocess

import openai
import pytest

from tests.support import SEEKMEND, seekmend


def test_it_serves_a_script_with_a_fault(tmp_path):
    script = tmp_path / "script.json"
    script.write_text(json.dumps([{"calls": [{"name": "read", "arguments": {"a": 1}}]}, "Done."]))
    words = [*SEEKMEND, "mock", "--port", "0", "--script", script, "--fault", "dsml,no-cache"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as mock:
        try:
            client = openai.OpenAI(base_url=mock.stdout.readline().strip(), api_key="sk-test")
            texts = [client.responses.create(model="deepseek-flash", input="go") for _ in "ab"]
        finally:
            mock.terminate()
        notes = mock.stderr.read()
    assert 'invoke name="read"' in texts[0].output_text and texts[1].output_text == "Done."
    assert notes.count("200 POST /responses") == 2


@pytest.mark.parametrize("script", ['{"text": "a"}', '[{"txt": "a"}]', '[{"faults": ["x"]}]', "["])
def test_a_bad_script_is_named(tmp_path, script):
    (tmp_path / "s.json").write_text(script)
    done = seekmend("mock", "--port", 0, "--script", tmp_path / "s.json")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "s.json" in done.stderr


def test_a_taken_port_is_one_line(fake_deepseek):
    done = seekmend("mock", "--port", fake_deepseek.port)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "cannot listen" in done.stderr
