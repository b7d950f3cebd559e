"""Writes the PyTorch and transformers results that the trainer's tests compare with.

Run it in this folder, with torch and transformers installed: python fixtures.py
"""

import json
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer

BACKBONES = ["intfloat/e5-small-v2", "FacebookAI/roberta-base"]
# Model-written.
SENTENCE = "The café on Quay Street reopened on 3 May, and its owner said trade was 'unbelievably' slow. "


def flat(tensor: torch.Tensor | None) -> list[float]:
    assert tensor is not None
    return [float(f"{v:.7g}") for v in tensor.detach().flatten().tolist()]


def arrays(tensors: dict[str, torch.Tensor]) -> dict[str, Any]:
    return {name: {"shape": list(t.shape), "data": flat(t)} for name, t in tensors.items()}


def encoder_cases() -> list[dict[str, Any]]:
    """The last layer's first and last token, for a short text and for a full 512 tokens."""
    cases = []
    for name in BACKBONES:
        tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
        for repeats in (1, 30):
            inputs = tokenizer((SENTENCE * repeats).strip(), truncation=True, max_length=512, return_tensors="pt")
            with torch.no_grad():
                hidden = model(**inputs).last_hidden_state[0]
            cases.append(
                {
                    "backbone": name,
                    "sentence": SENTENCE,
                    "repeats": repeats,
                    "ids": inputs["input_ids"][0].tolist(),
                    "first": flat(hidden[0]),
                    "last": flat(hidden[-1]),
                }
            )
    return cases


def sim_clr(z: torch.Tensor, temperature: float) -> torch.Tensor:
    """Equation 5 of the paper term by term, averaged with each view as the anchor."""
    n, terms = len(z), []
    for i in range(n):
        similarity = (F.cosine_similarity(z[i : i + 1], z) / temperature).exp()
        terms.append(-torch.log(similarity[(i + n // 2) % n] / (similarity.sum() - similarity[i])))
    return torch.stack(terms).mean()


def loss_case() -> dict[str, Any]:
    """Each of EAGLE's losses and their weighted sum, with every gradient."""
    n, hidden, temperature, reversal = 6, 8, 0.3, 0.7
    ai, domains = torch.tensor([1.0, 0, 1, 0, 1, 0]), torch.tensor([0, 0, 2, 2, 1, 1])
    features = torch.randn(2 * n, hidden, requires_grad=True)
    heads = {
        "classifier": nn.Linear(hidden, 1),
        "projection.0": nn.Linear(hidden, 5),
        "projection.1": nn.Linear(5, 4),
        "domain": nn.Linear(hidden, 3),
    }
    params = {"features": features}
    for name, head in heads.items():
        params |= {f"head.m.{name}.{kind}": p for kind, p in head.named_parameters()}

    reversed_features = features[:n].clone()
    reversed_features.register_hook(lambda grad: -reversal * grad)
    views = heads["classifier"](features).sigmoid().reshape(2, n)
    losses = {
        "class": (F.binary_cross_entropy(views[0], ai) + F.binary_cross_entropy(views[1], ai)) / 2,
        "contrastive": sim_clr(heads["projection.1"](heads["projection.0"](features).relu()), temperature),
        "domain": F.cross_entropy(heads["domain"](reversed_features), domains),
    }
    losses["total"] = 0.9 * losses["class"] + 0.4 * losses["contrastive"] + 0.2 * losses["domain"]
    results = {}
    for name, loss in losses.items():
        grads = torch.autograd.grad(loss, list(params.values()), retain_graph=True, allow_unused=True)
        reached = {key: flat(grad) for key, grad in zip(params, grads, strict=True) if grad is not None}
        results[name] = {"value": loss.item(), "grads": reached}
    return {
        "params": arrays(params),
        "ai": ai.tolist(),
        "domains": domains.tolist(),
        "temperature": temperature,
        "reversal": reversal,
        "weights": [0.9, 0.4, 0.2],
        "losses": results,
    }


def optimizer_case() -> dict[str, Any]:
    """AdamW with clipping, on the loss |w|² + |b|², whose gradient starts above the limit and ends below it."""
    weight, bias = (0.3 * torch.randn(2, 3)).requires_grad_(), (0.3 * torch.randn(2)).requires_grad_()
    params, rate, steps = {"layer.weight": weight, "layer.bias": bias}, 0.05, 8
    before = arrays(params)
    groups = [{"params": [weight], "weight_decay": 0.01}, {"params": [bias], "weight_decay": 0.0}]
    optimizer = torch.optim.AdamW(groups, lr=rate, betas=(0.9, 0.98), eps=1e-6)
    for _ in range(steps):
        optimizer.zero_grad()
        (weight.square().sum() + bias.square().sum()).backward()
        nn.utils.clip_grad_norm_(params.values(), 1.0)
        optimizer.step()
    return {"before": before, "after": arrays(params), "rate": rate, "steps": steps}


if __name__ == "__main__":
    torch.manual_seed(0)
    for file, result in {"loss": loss_case(), "optimizer": optimizer_case(), "encoder": encoder_cases()}.items():
        Path(f"{file}.json").write_text(json.dumps(result, separators=(",", ":")) + "\n")
