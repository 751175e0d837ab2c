"""Remedies for people with unequal amounts of signal, and MixUp. All are for training examples only."""

import torch

SMOTE_NEIGHBOURS = 5


def smote(examples: torch.Tensor, labels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Fill up each class to the size of the largest with points between near neighbours.

    A class of a single example has no neighbour, and stays as it is.
    """
    from imblearn.over_sampling import SMOTE

    counts = labels.bincount().tolist()
    short = {label: max(counts) for label, count in enumerate(counts) if 1 < count < max(counts)}
    if not short:
        return examples, labels
    neighbours = min(SMOTE_NEIGHBOURS, *(counts[label] - 1 for label in short))
    sampler = SMOTE(
        sampling_strategy=short, k_neighbors=neighbours, random_state=int(torch.randint(2**31, ()))
    )
    rows, classes = sampler.fit_resample(examples.flatten(1).numpy(), labels.numpy())
    return torch.from_numpy(rows).unflatten(1, examples.shape[1:]), torch.from_numpy(classes)


def oversample(labels: torch.Tensor) -> torch.Tensor:
    """Every index, and random repeats that fill up each class to the size of the largest."""
    members = [torch.where(labels == label)[0] for label in labels.unique()]
    most = max(map(len, members))
    repeats = [index[torch.randint(len(index), (most - len(index),))] for index in members]
    return torch.cat([*members, *repeats])


def mixup(
    examples: torch.Tensor, targets: torch.Tensor, count: int, alpha: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """`count` blends of random pairs of rows, and the same blends of their (rows, classes) targets."""
    first, second = torch.randint(len(examples), (2, count))
    share = torch.distributions.Beta(alpha, alpha).sample((count, 1)).to(examples.device)
    return examples[first].lerp(examples[second], share), targets[first].lerp(targets[second], share)


def class_weights(targets: torch.Tensor) -> torch.Tensor:
    """Weights that give every class in the (rows, classes) `targets` the same part of the loss."""
    mass = targets.sum(0)
    return (mass.sum() / mass.count_nonzero() / mass).where(mass > 0, 0)
