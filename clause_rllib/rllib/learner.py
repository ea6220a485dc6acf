"""The Learner: PPO on the counterfactual, priced advantage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch

from clause_rllib.policy.actors import require_finite
from clause_rllib.policy.losses import lc_mappo_loss
from clause_rllib.policy.rollouts import Minibatch, Rollout, minibatch
from clause_rllib.rllib.module import MINIBATCH

_MAX_GRADIENT_NORM = 1.0


@dataclass
class Parcel:
    """One row of an RLlib batch: a whole minibatch, because RLlib's row slicing would cut ragged episodes apart."""

    rollout: Rollout
    tensors: Minibatch | None = None


def as_batch(rollouts: Sequence[Rollout]) -> MultiAgentBatch:
    column = np.array([Parcel(rollout) for rollout in rollouts], object)
    return MultiAgentBatch({DEFAULT_MODULE_ID: SampleBatch({MINIBATCH: column})}, env_steps=len(column))


class LCMAPPOLearner(TorchLearner):
    def build(self) -> None:
        self._wordings = self.config.shipment.wordings()
        self._settings = self.config.settings
        self._entropy_weight = self._settings.entropy
        super().build()

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        parameters = self.get_parameters(self._module[module_id])
        optimiser = torch.optim.Adam(parameters, eps=1e-5, fused=True)
        self.register_optimizer(module_id=module_id, optimizer=optimiser, params=parameters)

    def before_gradient_based_update(self, *, timesteps: dict[str, Any]) -> None:
        super().before_gradient_based_update(timesteps=timesteps)
        left = 1 - min(timesteps.get("progress", 0.0), 1)
        self.get_optimizer().param_groups[0]["lr"] = self._settings.learning_rate * (0.1 + 0.9 * left)
        self._entropy_weight = self._settings.entropy * left

    def _convert_batch_type(self, batch: MultiAgentBatch, *args: Any, **kwargs: Any) -> MultiAgentBatch:
        for parcel in batch[DEFAULT_MODULE_ID][MINIBATCH]:
            if parcel.tensors is None:
                parcel.tensors = minibatch(parcel.rollout, self._wordings, self._settings.targets, self._device)
        return batch

    def compute_loss_for_module(self, *, module_id: str, config: Any, batch: Any, fwd_out: dict[str, Any]) -> Any:
        tensors = batch[MINIBATCH][0].tensors
        loss = lc_mappo_loss(fwd_out["policy"], fwd_out["values"], tensors, self._settings, self._entropy_weight)
        self.metrics.log_dict(
            {name: part.item() for name, part in loss._asdict().items()}, key=module_id, reduce="mean"
        )
        return loss.total

    def postprocess_gradients(self, gradients_dict: dict) -> dict:
        # Apart, so that a critic that is far off does not shrink the actors' step.
        network = self.module[DEFAULT_MODULE_ID].unwrapped().network
        for part in (network.actors, network.critic):
            # Checked here and not on the loss, because by now every learner has the same gradients and so stops too.
            require_finite(torch.nn.utils.clip_grad_norm_(part.parameters(), _MAX_GRADIENT_NORM, foreach=True))
        return gradients_dict

    def apply_gradients(self, gradients_dict: dict) -> None:
        self.get_optimizer().step()
