"""Budgeted question answering over a graph, as a PettingZoo and Gymnasium environment.

Importing the package registers `clause/Clause-v0` with both.
"""

import gymnasium
import pettingzoo

from clause_env.budget import Budget, Costs
from clause_env.errors import ClauseError
from clause_env.views.layout import Layout

__all__ = ["ENV_ID", "Budget", "ClauseError", "Costs", "Layout"]

ENV_ID = "clause/Clause-v0"

gymnasium.register(ENV_ID, entry_point="clause_env.views.single_agent:ClauseEnv")
pettingzoo.register("aec", ENV_ID, entry_point="clause_env.views.aec:env")
pettingzoo.register("parallel", ENV_ID, entry_point="clause_env.views.parallel:ClauseParallelEnv")
