import pytest
import torch

from clause_env.readers import get_reader
from clause_env.text.encoder import get_encoder
from clause_rllib import Retriever
from clause_rllib.training.loop import train
from tests.training.processes import small_config, small_run

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def test_the_encoder_and_a_local_reader_are_on_the_gpu():
    assert get_encoder()._model.device.type == get_reader("hf:google/flan-t5-small")._model.device.type == "cuda"


@pytest.mark.parametrize("learners", [0, 1])
def test_the_learner_learns_on_the_gpu(ray, learners):
    algorithm = small_config(learners=learners, gpus=1).build_algo()
    try:
        before = algorithm.network.actors.refine.weight.clone()
        algorithm.train()
        devices = algorithm.learner_group.foreach_learner(lambda learner: learner._device.type)
        assert [reply.get() for reply in devices] == ["cuda"]
        assert not torch.equal(before, algorithm.network.actors.refine.weight)
    finally:
        algorithm.stop()


def test_a_run_trained_on_the_gpu_answers(ray, tmp_path):
    run = small_run(tmp_path / "run", iterations=1, warm_start=64, warm_start_epochs=40, trainer="mappo")
    train(run)
    assert Retriever(run).answer("who directed [Heat]").answers == ["Michael Mann"]
