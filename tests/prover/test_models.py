"""Language models. SmolLM2 proves nothing, so these test the plumbing."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import labkit
from labkit import LabkitError
from labkit.prover import LocalModel, Prompt, Request, RMaxTS, ServedModel, Theorem

SMALL = "HuggingFaceTB/SmolLM2-135M"
THEOREM = Theorem("theorem t : True", "open Nat", informal_prefix="/-- Easy. -/")
REQUEST = Request(THEOREM, "  skip\n", "⊢ True", "  /- state -/\n", 2, seed=1, node_seed=0, turn=0)


def test_prompts_by_hand():
    examples = [Theorem(f"theorem {name} : 1 = 1", proof="  rfl\n") for name in "tu"]
    assert Prompt(instruction="Go on:", examples=examples)(REQUEST) == (
        "Go on:\n\n```lean4\ntheorem u : 1 = 1 := by\n  rfl\n```\n\n"
        "Go on:\n\n```lean4\nopen Nat\n/-- Easy. -/\ntheorem t : True := by\n"
        "  skip\n  /- state -/\n"
    )
    assert "comment" in Prompt("cot")(REQUEST) and "comment" not in Prompt("non-cot")(REQUEST)


@pytest.mark.slow
def test_a_local_model_is_seeded_row_by_row(lean, tmp_path):
    model = LocalModel(SMALL, max_tokens=8)
    requests = [replace(REQUEST, seed=seed, prefix="  skip\n" * seed) for seed in (1, 2, 3)]
    texts = model.propose(requests)
    assert len(set(texts)) == 3 and model.propose(requests[:1]) == texts[:1]
    search = RMaxTS("theorem t : False", lean, proposer=model, in_flight=2, budget=2).run()
    search.save(tmp_path / "run.labkit")
    with pytest.raises(LabkitError, match="proposer="):
        labkit.load(tmp_path / "run.labkit", lean=lean).fork(budget=3).run()
    with pytest.raises(LabkitError, match="Could not load the model"):
        LocalModel(tmp_path)


@pytest.fixture
def server():
    """Answers with the statuses in its `script`, and then with a proof for each choice."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            own.calls.append(asked | {"key": self.headers["Authorization"]})
            if (status := own.script.pop(0) if own.script else 200) == "hang":
                return time.sleep(3)
            texts = [
                f"  trivial -- {asked['seed']} {i}\n```\nBye" for i in range(asked.get("n", 1))
            ]
            good = {"choices": [{"text": text} for text in texts]}
            body = json.dumps(good if status == 200 else {"error": own.calls[-1]["key"]}).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "0.01")
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.calls, own.script, own.url = [], [], f"http://127.0.0.1:{own.server_port}/v1"
        threading.Thread(target=own.serve_forever, args=[0.01]).start()
        yield own
        own.shutdown()


def test_batches_and_retries(server):
    requests = [replace(REQUEST, seed=seed, prefix="  skip\n" * (seed == 1)) for seed in range(5)]
    server.script = [429, 503, "hang"]
    texts = ServedModel(server.url, "m", batch_size=3, timeout=2, connections=1).propose(requests)
    assert [text[13:16] for text in texts] == ["0 0", "1 0", "0 1", "0 2", "4 0"]
    assert [call.get("n", 1) for call in server.calls] == [3, 3, 3, 3, 1, 1]
    server.script = [400]
    assert len(set(ServedModel(server.url, "m").propose(requests[2:]))) == 3
    server.script = [500] * 3
    with pytest.raises(LabkitError, match="500"):
        ServedModel(server.url, "m", retries=2).propose([REQUEST])


def test_the_key_is_sent_and_kept_nowhere(server, lean, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    model = ServedModel(server.url, "m")
    server.script = [401]
    with pytest.raises(LabkitError, match="OPENAI_API_KEY") as refusal:
        model.propose([REQUEST])
    search = RMaxTS(THEOREM, lean, proposer=model).run(checkpoint=tmp_path / "run")
    assert search.proof.startswith("  trivial") and "Bye" not in search.proof
    assert server.calls[-1]["key"] == "Bearer sk-made-up"
    saved = labkit.core.files.read(tmp_path / "run")
    kept = [refusal.value, pickle.dumps(model), saved.data, saved.json("search")]
    assert "made-up" not in str(kept)


@pytest.mark.slow
def test_a_real_server(lean):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    program = shutil.which("transformers", path=Path(sys.executable).parent)
    command = [
        program,
        "serve",
        SMALL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--device",
        "cpu",
    ]
    with subprocess.Popen(command, env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}) as real:
        try:
            while real.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            model = ServedModel(f"http://127.0.0.1:{port}/v1", SMALL, max_tokens=8, top_p=1e-6)
            search = RMaxTS("theorem t : False", lean, proposer=model, budget=3).run()
        finally:
            real.kill()
    local = LocalModel(SMALL, max_tokens=8, top_p=1e-6)
    alike = RMaxTS("theorem t : False", lean, proposer=local, budget=3).run()
    assert [*search.history["text"]] == [*alike.history["text"]] != ["\n"] * 3
