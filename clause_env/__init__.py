"""Budgeted question answering over a graph, as a PettingZoo and Gymnasium environment.

Importing the package registers `clause/Clause-v0` with both.
"""

from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from clause_env.budget import Budget, Costs
from clause_env.errors import ClauseError
from clause_env.exports import find_name
from clause_env.views.layout import Layout

if TYPE_CHECKING:
    from clause_env.data.catalog import load_dataset, load_questions
    from clause_env.data.dataset import Dataset
    from clause_env.data.own import labelled_dataset, unlabelled_dataset
    from clause_env.data.questions import Example, Gold, Question
    from clause_env.graph.store import Graph
    from clause_env.importing.loading import load_documents, load_graph
    from clause_env.program.operators import Program
    from clause_env.readers import Reader
    from clause_env.rules.context import Context
    from clause_env.task import Task
    from clause_env.text.encoder import Encoded, Encoder
    from clause_env.views.safety import SafetyStep

__all__ = [
    "ENV_ID",
    "Budget",
    "ClauseError",
    "Context",
    "Costs",
    "Dataset",
    "Encoded",
    "Encoder",
    "Example",
    "Gold",
    "Graph",
    "Layout",
    "Program",
    "Question",
    "Reader",
    "SafetyStep",
    "Task",
    "labelled_dataset",
    "load_dataset",
    "load_documents",
    "load_graph",
    "load_questions",
    "unlabelled_dataset",
]
_MODULES = {
    "data.catalog": "load_dataset load_questions",
    "data.dataset": "Dataset",
    "data.own": "labelled_dataset unlabelled_dataset",
    "data.questions": "Example Gold Question",
    "graph.store": "Graph",
    "importing.loading": "load_documents load_graph",
    "program.operators": "Program",
    "readers": "Reader",
    "rules.context": "Context",
    "task": "Task",
    "text.encoder": "Encoded Encoder",
    "views.safety": "SafetyStep",
}

ENV_ID = "clause/Clause-v0"

gymnasium.register(ENV_ID, entry_point="clause_env.views.single_agent:ClauseEnv")
pettingzoo.register("aec", ENV_ID, entry_point="clause_env.views.aec:env")
pettingzoo.register("parallel", ENV_ID, entry_point="clause_env.views.parallel:ClauseParallelEnv")


def __getattr__(name: str) -> Any:
    return find_name(__name__, _MODULES, name)
