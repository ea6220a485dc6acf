"""The data set that `clause train`'s options describe."""

from __future__ import annotations

import logging
from argparse import Namespace

from clause_env.data.catalog import BUILT_IN, load_dataset, load_questions
from clause_env.data.dataset import Dataset
from clause_env.data.own import labelled_dataset, unlabelled_dataset
from clause_env.data.questions import limited
from clause_env.errors import ClauseError
from clause_env.generation.phrases import read_phrasings
from clause_env.graph.store import Graph
from clause_env.importing.loading import load_documents, load_graph
from clause_env.plugins import is_plugin
from clause_env.task import Task
from clause_env.text.encoder import DEFAULT_ENCODER
from clause_rllib.answering.run import Run
from clause_rllib.learning.teachers import is_reachable

log = logging.getLogger(__name__)

_QUESTIONS_CHECKED = 200


def chosen_graph(options: Namespace) -> Graph | None:
    """The graph of --graph or --documents, if either was given."""
    if (options.nodes or options.columns) and not options.graph:
        raise ClauseError("--nodes and --columns describe the file of --graph, which is missing")
    if options.graph:
        graph = load_graph(options.graph, nodes=options.nodes, columns=options.columns)
    elif options.documents:
        graph = load_documents(options.documents)
    else:
        return None
    log.info("Read %s: %s.", options.graph or options.documents, graph.summary())
    for note in graph.notes:
        log.warning("%s", note)
    return graph


def source_name(options: Namespace) -> str:
    own = options.graph or options.documents
    return own.resolve().stem if own else (options.dataset or "world").rpartition(":")[2]


def chosen_dataset(options: Namespace) -> Dataset:
    if options.dataset and (options.graph or options.documents):
        raise ClauseError(f"choose either the data set {options.dataset} or your own files, not both")
    if options.phrasings and (options.questions or not options.graph):
        raise ClauseError("--phrasings words the questions generated for --graph when there is no --questions")
    graph = chosen_graph(options)
    if graph is None:
        if options.questions:
            raise ClauseError("--questions needs --graph or --documents")
        dataset = load_dataset(options.dataset or "world", options.data)
        log.info("Read %s: %s.", dataset.name, dataset.graph.summary())
        return dataset
    if not options.questions:
        dataset = unlabelled_dataset(graph, read_phrasings(options.phrasings) if options.phrasings else None)
        log.info("Generated %d training questions, such as: %s", len(dataset.train), dataset.train[0].question.text)
        return dataset
    task = Task(graph, encoder=options.encoder or DEFAULT_ENCODER)
    dataset = labelled_dataset(task.linker, load_questions(options.questions, graph, own_passages=False)[1])
    _report_coverage(task, dataset)
    return dataset


def has_source(run: Run, options: Namespace) -> bool:
    """Whether the data that the options name, if any, are those that the run was made from."""
    if options.questions or options.phrasings or options.data or is_plugin(options.dataset or ""):
        name = options.dataset or (run.dataset if run.dataset in BUILT_IN else None)
        dataset = chosen_dataset(Namespace(**vars(options) | {"dataset": name, "encoder": run.settings.encoder}))
        asked = [e.question for e in limited(dataset.train, run.settings.max_questions)]
        return dataset.graph.identity == run.graph.identity and asked == [e.question for e in run.examples("train")]
    graph = chosen_graph(options)
    return options.dataset in (None, run.dataset) and (graph is None or graph.identity == run.graph.identity)


def _report_coverage(task: Task, dataset: Dataset) -> None:
    examples = [*dataset.train, *dataset.validation, *dataset.test]
    checked = limited(examples, _QUESTIONS_CHECKED)
    queries = task.linker.link([example.question for example in checked], keep=True)
    linked = sum(bool(query.anchors or (query.wording.named_stems and not query.unknown)) for query in queries)
    reachable = sum(is_reachable(task.rules, query, e.gold) for query, e in zip(queries, checked, strict=True))
    among = f"a sample of {len(checked):,} of the {len(examples):,}" if len(checked) < len(examples) else len(examples)
    log.info(
        "Of %s questions, %s link to the graph and %s have a reachable answer.", among, f"{linked:,}", f"{reachable:,}"
    )
    if not reachable:
        raise ClauseError("no question has an answer within reach; are the answers spelled as the graph's names are?")
