"""The RLModule: one module for the three agents, with the agent as a column."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ray.rllib.core.rl_module.torch import TorchRLModule

from clause_env.errors import ClauseError
from clause_rllib.policy.actors import Architecture
from clause_rllib.policy.losses import ActorCritic
from clause_rllib.policy.rollouts import Minibatch

MINIBATCH = "minibatch"


@dataclass
class Parcel:
    """One row of an RLlib batch: a whole minibatch, because RLlib's row slicing would cut ragged episodes apart."""

    tensors: Minibatch


class ClauseModule(TorchRLModule):
    """`model_config` holds the fields of an `Architecture`."""

    def setup(self) -> None:
        self.network = ActorCritic(Architecture(**self.model_config["architecture"]))

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        if "turns" not in batch:
            raise ClauseError("this module cannot read padded observations; play it with save_run and Retriever")
        actors = self.network.actors
        return {"policy": actors(actors.read(batch["texts"]), batch["turns"])}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        policy, values = self.network(batch[MINIBATCH][0].tensors)
        return {"policy": policy, "values": values}
