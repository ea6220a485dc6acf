"""Small graphs, and ways to play on them."""

import contextlib
import subprocess
import sys
from types import SimpleNamespace

import psutil

from clause_env.budget import Budget
from clause_env.data.dataset import Dataset
from clause_env.data.questions import Example, Gold, Question
from clause_env.graph.documents import Passage
from clause_env.importing.loading import load_documents, load_graph
from clause_env.linking.linker import Linker
from clause_env.rewards import get_reward
from clause_env.rules.actions import AGENTS, CUTS, ILLEGAL, Verb
from clause_env.rules.episode import Episode, Rules
from clause_env.text.encoder import get_encoder
from clause_env.text.tokenizer import get_token_counter
from clause_rllib.training.workload import Workload

FILMS = [
    ("Heat", "directed_by", "Michael Mann"),
    ("Heat", "starred", "Al Pacino"),
    ("Heat", "starred", "Robert De Niro"),
    ("Heat", "starred", "Val Kilmer"),
    ("Collateral", "directed_by", "Michael Mann"),
    ("Collateral", "starred", "Tom Cruise"),
    ("Top Gun", "starred", "Tom Cruise"),
    ("Top Gun", "starred", "Val Kilmer"),
    ("Top Gun", "language", "English"),
    ("Serpico (1973)", "starred", "Al Pacino"),
]
PASSAGES = [
    Passage("Ada Lovelace", ("Ada Lovelace was a mathematician.", "She wrote notes on the Analytical Engine.")),
    Passage("Analytical Engine", ("The Analytical Engine was a mechanical computer.", "Charles Babbage designed it.")),
    Passage("Charles Babbage", ("Charles Babbage was an English polymath.", "", "He was born in London in 1791.")),
    Passage("London", ("London is the capital of England.", "It lies on the Thames.")),
]


def film_graph():
    return load_graph(FILMS)


def passage_graph():
    return load_documents(PASSAGES)


def example(text, *answers, support=()):
    return Example(Question(text), Gold(answers, support))


def dataset(graph, examples):
    return Dataset("test", graph, examples, examples, examples)


def link(graph, text):
    return Linker(graph, get_encoder()).link([Question(text)])[0]


def start(graph, text, caps=None, **rules):
    return Episode(Rules(graph, get_token_counter(), **rules), link(graph, text), Budget().override(caps))


def legal_actions(episode):
    return [
        i * CUTS + cut for i, c in enumerate(episode.choices) for cut, quote in enumerate(c.quotes) if quote != ILLEGAL
    ]


def act(episode, agent, verb, relation=None, cut=0, where=lambda choice: True):
    """Pass until it is `agent`'s turn, then play the last choice that fits. `~name` is a relation walked backwards."""
    while AGENTS[episode.agent] != agent:
        episode.step(0)

    def name(choice):
        return "~" * (choice.offer.relation & 1) + episode.rules.graph.relation_name(choice.offer.relation)

    fitting = [
        (choice.trail is not episode.position, -index)
        for index, choice in enumerate(episode.choices)
        if choice.verb is verb and (relation is None or name(choice) == relation) and where(choice)
    ]
    return episode.step(-min(fitting)[1] * CUTS + cut)


def hop(episode, relation, cut=0, shape=0):
    act(episode, "architect", Verb.ADD, relation, cut, lambda choice: choice.offer.shape == shape)
    act(episode, "navigator", Verb.CONTINUE, relation, where=lambda choice: choice.offer.shape == shape)


def watched_cli(*arguments):
    """Run `clause` in a new process, noting the sockets and command lines of it and its descendants."""
    command = [sys.executable, "-m", "clause_rllib.cli.main", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    addresses, family = set(), {}
    while True:
        with contextlib.suppress(psutil.Error):
            members = [process, *process.children(recursive=True)]
            # Until Ray is up, the only traffic is the download of models.
            for member in members if len(members) > 2 else ():
                family[member] = " ".join(member.cmdline()) or family.get(member, "")
                for socket in member.net_connections("inet"):
                    if member != process or socket.status == psutil.CONN_LISTEN:
                        addresses.update(end.ip for end in (socket.laddr, socket.raddr) if end)
        with contextlib.suppress(subprocess.TimeoutExpired):
            out, errors = process.communicate(timeout=0.25)
            return SimpleNamespace(
                returncode=process.returncode, stdout=out, stderr=errors, addresses=addresses, family=family
            )


def workload_of(graph, examples, reward="evidence"):
    return Workload.link(Rules(graph, get_token_counter()), Linker(graph, get_encoder()), examples, get_reward(reward))
