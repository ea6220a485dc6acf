"""The encoder as a part that learns."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from clause_env.text.encoder import MAX_QUESTION_TOKENS
from clause_env.text.models import fast_dtype, load_pretrained
from clause_rllib.policy.inputs import Texts, numbered
from clause_rllib.policy.matcher import NEVER
from clause_rllib.policy.rollouts import Minibatch
from pretraining.lessons import Text

_ROWS_ROUNDED_TO, _RANKING_SHARPNESS = 2, 10.0


class TunedEncoder(nn.Module):
    """Gives what `SentenceEncoder` would for a model with mean pooling. Its words' own vectors stay as they are."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = load_pretrained(SentenceTransformer, name, device="cpu")
        self.model[0].auto_model.embeddings.requires_grad_(False)

    def save(self, folder: Path) -> None:
        self.model.save(str(folder), create_model_card=False)

    def forward(self, asked: Sequence[Text]) -> tuple[Texts, np.ndarray]:
        """As `gather_texts`."""
        wordings, graphs, numbers = numbered(asked)
        texts = [*(wording.text for wording in wordings), *(text for terms in graphs for text in terms.texts)]
        vectors, lengths = self._token_vectors(texts)
        padded = pad_sequence(list(vectors.split(lengths)), batch_first=True)
        count = len(wordings)
        tokens = normalize(padded[:count, : max(lengths[:count])], dim=2)
        terms = normalize(padded[count:].sum(dim=1), dim=1)
        return Texts(tokens, torch.tensor(lengths[:count], device=tokens.device), terms), numbers

    def _token_vectors(self, texts: list[str]) -> tuple[Tensor, list[int]]:
        """End to end. Texts share rows, each blind to the others, because padding would triple the work."""
        pieces = self.model.tokenizer(texts, truncation=True, max_length=MAX_QUESTION_TOKENS)["input_ids"]
        cells, end = [], 0
        for piece in pieces:
            room = -end % MAX_QUESTION_TOKENS
            first = end + room * (len(piece) > room)
            cells.append(np.arange(first, end := first + len(piece)))
        # oneDNN prepares itself again for each new shape.
        rows = -(-end // (MAX_QUESTION_TOKENS * _ROWS_ROUNDED_TO)) * _ROWS_ROUNDED_TO
        table, used = np.zeros((3, rows * MAX_QUESTION_TOKENS), np.int64), np.concatenate(cells)
        lengths = list(map(len, pieces))
        owners = np.repeat(np.arange(1, len(pieces) + 1), lengths)
        table[:, used] = np.concatenate(pieces), np.concatenate(list(map(np.arange, lengths))), owners
        device = self.model.device
        ids, positions, owner = torch.from_numpy(table).to(device).view(3, rows, -1)
        visible = (owner[:, :, None] == owner[:, None])[:, None]
        with torch.autocast(device.type, fast_dtype(), enabled=fast_dtype() is not torch.float32):
            output = self.model[0].auto_model(input_ids=ids, position_ids=positions, attention_mask=visible)
        return output.last_hidden_state.flatten(0, 1)[torch.from_numpy(used).to(device)].float(), lengths


def ranking_loss(batch: Minibatch, numbers: np.ndarray) -> Tensor:
    """Makes the terms that the teacher uses the most like the question, since only the likeliest few are offered."""
    assert batch.advice is not None
    (tokens, _, terms), turns = batch.texts, batch.turns
    by_token = (tokens @ terms.T).amax(dim=1)
    scores = (by_token + normalize(tokens.sum(dim=1), dim=1) @ terms.T) / 2
    first_terms = np.zeros(len(tokens), np.int64)
    first_terms[numbers[:, 0]] = numbers[:, 1]
    starts = np.unique(first_terms)
    own = starts[np.searchsorted(starts, np.arange(len(terms)), side="right") - 1] == first_terms[:, None]
    logp = (_RANKING_SHARPNESS * scores).masked_fill(~torch.from_numpy(own).to(scores.device), NEVER).log_softmax(dim=1)
    advised = batch.advice.sum(dim=1) > 0
    relation, kind = turns.steps[advised, 3], turns.steps[advised, 4]
    term = torch.where(relation >= 0, relation, kind) >> 1
    used = torch.zeros_like(scores, dtype=torch.bool)
    used[turns.wording[turns.stage[advised]][term >= 0], term[term >= 0]] = True
    return -logp[used].sum() / used.sum().clamp(min=1)
