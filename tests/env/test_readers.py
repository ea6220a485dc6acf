import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from clause_env import ClauseError
from clause_env.answers.forms import SPANS
from clause_env.readers import CutAnswers, LanguageModel, get_reader, read_answers
from clause_env.readers.base import Reply, without_thinking
from clause_env.readers.openai_server import OpenAIReader
from clause_env.rules.context import Context, Item
from clause_env.text.tokenizer import DEFAULT_TOKENIZER, get_token_counter
from tests.support import film_graph, passage_graph

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "sk-test-0123456789"


def sentences(*nodes):
    return Context(passage_graph(), get_token_counter(), SPANS).extended(map(Item, nodes))


@pytest.mark.parametrize(
    "model", ["distilbert/distilbert-base-cased-distilled-squad", "google/flan-t5-small", CHAT_MODEL]
)
def test_local_models_answer_from_the_context(model):
    reader = get_reader(f"hf:{model}")
    questions = ["Who designed the Analytical Engine?", "Who?", "In which city was Charles Babbage born?"]
    answers = read_answers(reader, questions, [sentences(4, 5), sentences(), sentences(9)])
    assert "Babbage" in answers[0][0] and answers[1] == [] and "London" in answers[2][0]
    assert reader.tokenizer == model


def test_an_extractive_reader_sees_past_its_window():
    context = SimpleNamespace(text="It rained all day. " * 200 + "The key is kept in Oslo.", form=SPANS)
    assert get_reader("hf:distilbert/distilbert-base-cased-distilled-squad").read(
        ["Where is the key kept?"], [context]
    ) == [["Oslo"]]


def test_a_local_model_may_write_a_long_answer_and_a_cut_is_marked(monkeypatch):
    names = "Argentina, Bolivia, Colombia, Guyana, Paraguay, Peru, Suriname, Uruguay, Venezuela, Chile, Ecuador, Panama"
    reader, prompt = get_reader("hf:google/flan-t5-small"), f"Translate to German: We saw {names}, {names.upper()}."
    (whole,) = reader.complete([prompt])
    assert not whole.cut and get_token_counter(reader.tokenizer).count(whole.text) > 32
    monkeypatch.setenv("CLAUSE_READER_MAX_TOKENS", "5")
    assert reader.complete([prompt])[0].cut


def test_a_plain_language_model_stops_at_the_end_of_its_line():
    (reply,) = get_reader("hf:distilbert/distilgpt2").complete(["Q: 1 + 1\nA: 2\nQ: 2 + 2\nA: 4\nQ: 3 + 3\nA:"])
    assert reply.text.isdecimal() and not reply.cut


@pytest.mark.parametrize("model", ["google/flan-t5-small", "distilbert/distilgpt2"])
def test_a_prompt_that_is_too_long_is_refused(model):
    with pytest.raises(ClauseError, match="tokens at most"):
        get_reader(f"hf:{model}").complete(["word " * 2100])


@pytest.mark.parametrize(
    ("text", "cut", "answers", "marked"),
    [
        ("Peru; Chile", False, ["Peru", "Chile"], False),
        ("They are:\n\n- Peru\n- Chile\n\nBoth border Bolivia.", False, ["Peru", "Chile"], False),
        ("1. Peru\n2. Chile", False, ["Peru", "Chile"], False),
        ("1. FC Köln", False, ["1. FC Köln"], False),
        ("<think>Bolivia?</think>\nPeru", False, ["Peru"], False),
        ("Peru; Chile; Argen", True, ["Peru", "Chile"], True),
        ("Peru\n\nThat is becau", True, ["Peru"], False),
        ("<think>Peru; Chile;", True, [], True),
    ],
)
def test_a_reply_is_read_whole_or_marked_as_cut(text, cut, answers, marked):
    class Scripted(LanguageModel):
        def complete(self, prompts):
            return [Reply(without_thinking(text), cut)]

    (found,) = Scripted().read(["?"], [Context(film_graph(), get_token_counter())])
    assert (found, isinstance(found, CutAnswers)) == (answers, marked)


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A local chat server. It plays `script` (status, content, finish reason, delay), and then repeats the last."""
    state = SimpleNamespace(script=[], requests=[], barrier=None, drips=0)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.requests.append((self.headers["Authorization"], request))
            status, content, finish, delay = state.script.pop(0) if len(state.script) > 1 else state.script[0]
            if state.barrier:
                state.barrier.wait(30)
            time.sleep(delay)
            choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content}}
            body = json.dumps({"choices": [choice]}) if finish else content
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            for _ in range(state.drips):
                self.wfile.write(b" ")
                time.sleep(0.1)
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.handle_error = lambda *arguments: None
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{http.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("CLAUSE_CACHE", str(tmp_path))
        yield state
        http.shutdown()


def test_busy_servers_are_retried_thinking_is_stripped_and_replies_are_cached(server, tmp_path):
    server.script = [
        (429, "{}", None, 0),
        (503, "{}", None, 0),
        (200, "<think>Heat;\nno</think>\nPortland, Maine; Oslo", "stop", 0),
    ]
    context = Context(film_graph(), get_token_counter())
    for _ in range(2):
        assert OpenAIReader("model").read(["where?"], [context]) == [["Portland, Maine", "Oslo"]]
    assert [key for key, _ in server.requests] == [f"Bearer {KEY}"] * 3
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_calls_run_at_the_same_time(server):
    server.script, server.barrier = [(200, "yes", "stop", 0)], threading.Barrier(4)
    assert OpenAIReader("model", concurrency=4, retries=0).complete(list("abcda")) == [Reply("yes")] * 5
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, json.dumps({"error": {"message": f"bad key {KEY}"}}), None, 0), "bad key"),
        ((500, "{}", None, 0), "InternalServerError"),
        ((200, "<html>", None, 0), "failed"),
        ((200, '{"choices": []}', None, 0), "failed"),
        ((200, "<think>still going", "length", 0), "MAX_TOKENS"),
        ((200, "Okay, the user asks about", "length", 0), "MAX_TOKENS"),
        ((200, "Lim", "content_filter", 0), "filter"),
        ((200, None, "stop", 0), "no answer"),
        ((200, "<think>only thought</think>", "stop", 0), "no answer"),
        ((200, json.dumps({"choices": [{"message": {"content": None, "refusal": "I cannot"}}]}), None, 0), "refused"),
        ((200, "Lima \ud83d", "stop", 0), "UnicodeEncodeError"),
        ((200, "late", "stop", 2), "Timeout"),
    ],
)
def test_a_failed_call_raises_without_the_key_and_is_not_cached(server, reply, message):
    server.script = [reply]
    with pytest.raises(ClauseError, match=message) as caught:
        OpenAIReader("model", retries=0, timeout=1).complete(["prompt"])
    assert KEY not in "".join(traceback.format_exception(caught.value))
    server.script = [(200, "fine", "stop", 0)]
    assert OpenAIReader("model").complete(["prompt"]) == [Reply("fine")]


def test_a_server_that_drips_bytes_meets_the_time_out_and_is_tried_again(server):
    server.script, server.drips = [(200, "late", "stop", 0)], 100
    with pytest.raises(ClauseError, match="Timeout"):
        OpenAIReader("model", retries=1, timeout=1).complete(["prompt"])
    assert len(server.requests) == 2


def test_options_that_a_reasoning_model_refuses_are_replaced_once(server):
    def refusal(message):
        return 400, json.dumps({"error": {"message": message}}), None, 0

    server.script = [
        refusal("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        refusal("Unsupported value: 'temperature' does not support 0 with this model."),
        (200, "Lima", "stop", 0),
    ]
    reader = OpenAIReader("model", max_tokens=99)
    assert reader.complete(["one"]) + reader.complete(["two"]) == [Reply("Lima")] * 2
    sent = [{k: v for k, v in request.items() if k not in ("model", "messages")} for _, request in server.requests]
    assert sent[0] == {"temperature": 0, "max_tokens": 99} and sent[2:] == [{"max_completion_tokens": 99}] * 2


def test_a_server_can_be_asked_from_inside_an_event_loop(server):
    async def ask():
        return OpenAIReader("model").complete(["prompt"])

    server.script = [(200, "Lima", "stop", 0)]
    assert asyncio.run(ask()) == [Reply("Lima")]


def test_a_servers_model_is_never_looked_up_on_the_hub(server, cli, world_run, monkeypatch):
    monkeypatch.setattr("clause_env.text.tokenizer.load_tokenizer", pytest.fail)
    server.script = [(200, "Lima", "stop", 0)]
    _, out, errors = cli("ask", world_run, "what is the capital of Peru?", "--reader", "openai:my-org/private-model")
    assert "Answer: Lima" in out and DEFAULT_TOKENIZER in errors


def test_a_real_server_answers(monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    get_reader(f"hf:{CHAT_MODEL}")  # Downloads it, so that the server can run offline.
    command = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1", "--port", str(port)]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as process,
    ):
        try:
            reader = OpenAIReader(CHAT_MODEL, retries=25, max_tokens=200)  # The retries wait for it to start.
            assert "London" in reader.read(["In which city was Charles Babbage born?"], [sentences(9)])[0][0]
        finally:
            process.terminate()
