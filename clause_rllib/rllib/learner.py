"""The Learner: PPO on the counterfactual, priced advantage."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import ray
import torch
from ray.exceptions import ObjectLostError
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch

from clause_env.linking.query import Wording
from clause_rllib.policy.actors import require_finite
from clause_rllib.policy.losses import ActorCritic, lc_mappo_loss, with_lag_corrected
from clause_rllib.policy.rollouts import Rollout, minibatch
from clause_rllib.rllib.module import MINIBATCH, Parcel


class LCMAPPOLearner(TorchLearner):
    wordings: Sequence[Wording] = ()  # Of each question. A learner needs no more, and so no graph.

    def learn(self, samples: list[list[Rollout] | ray.ObjectRef], lagged: bool, progress: float) -> dict[str, Any]:
        """One iteration, on this learner's share of the minibatches. `progress` decays the rate and the entropy."""
        settings, left = self.config.settings, 1 - min(progress, 1)
        self.get_optimizer().param_groups[0]["lr"] = settings.learning_rate * (0.1 + 0.9 * left)
        self._entropy_weight = settings.entropy * left
        batches = [minibatch(part, self.wordings, settings.targets, self._device) for part in self._share(samples)]
        if lagged:
            batches = [with_lag_corrected(batch, self._network.actors) for batch in batches]
        rows = SampleBatch({MINIBATCH: np.array(list(map(Parcel, batches)), object)})
        batch = MultiAgentBatch({DEFAULT_MODULE_ID: rows}, env_steps=len(batches))
        return self.update(batch=batch, num_epochs=settings.epochs, minibatch_size=1)

    def _share(self, samples: list[list[Rollout] | ray.ObjectRef]) -> list[Rollout]:
        """Whole samples if they divide evenly, so that it fetches no others."""
        count = max(1, self.config.num_learners)
        rank = torch.distributed.get_rank() if count > 1 else 0
        if len(samples) % count == 0:
            return _fetched(samples[rank::count])
        parts = _fetched(samples)
        return parts[rank::count] or parts[:1]

    @property
    def _network(self) -> ActorCritic:
        return self.module[DEFAULT_MODULE_ID].unwrapped().network

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        parameters = self.get_parameters(self._module[module_id])
        optimiser = torch.optim.Adam(parameters, eps=1e-5, fused=True)
        self.register_optimizer(module_id=module_id, optimizer=optimiser, params=parameters)

    def _convert_batch_type(self, batch: MultiAgentBatch, *args: Any, **kwargs: Any) -> MultiAgentBatch:
        return batch

    def _log_steps_trained_metrics(self, batch: MultiAgentBatch) -> None:
        """RLlib counts rows, and here a row is a whole minibatch."""
        played = batch[DEFAULT_MODULE_ID][MINIBATCH][0].tensors.played
        super()._log_steps_trained_metrics(SampleBatch({"played": played}).as_multi_agent(DEFAULT_MODULE_ID))

    def compute_loss_for_module(self, *, module_id: str, config: Any, batch: Any, fwd_out: dict[str, Any]) -> Any:
        tensors = batch[MINIBATCH][0].tensors
        loss = lc_mappo_loss(fwd_out["policy"], fwd_out["values"], tensors, config.settings, self._entropy_weight)
        self.metrics.log_dict(
            {name: part.item() for name, part in loss._asdict().items()}, key=module_id, reduce="mean"
        )
        return loss.total

    def postprocess_gradients(self, gradients_dict: dict) -> dict:
        # Apart, so that a critic that is far off does not shrink the actors' step.
        for part in (self._network.actors, self._network.critic):
            norm = torch.nn.utils.clip_grad_norm_(part.parameters(), self.config.settings.grad_clip, foreach=True)
            # Checked here and not on the loss, because by now every learner has the same gradients and so stops too.
            require_finite(norm)
        return gradients_dict

    def apply_gradients(self, gradients_dict: dict) -> None:
        self.get_optimizer().step()


def _fetched(samples: list[list[Rollout] | ray.ObjectRef]) -> list[Rollout]:
    parts: list[Rollout] = []
    for sample in samples:
        with suppress(ObjectLostError):  # They went with their runner.
            parts += sample if isinstance(sample, list) else ray.get(sample)
    return parts
