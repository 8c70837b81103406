"""Invented data in each publisher's exact format."""

import numpy as np


def write_coat(folder, users=60, items=40, rewards=True):
    rng = np.random.default_rng(0)
    (folder / "user_item_features").mkdir(parents=True)
    taste = rng.normal(size=(users, 2)) @ rng.normal(size=(2, items)) + rng.normal(size=items)
    ratings = np.clip(np.round(3 + taste), 1, 5).astype(int)

    def write(name, matrix):
        np.savetxt(folder / name, matrix, fmt="%d", newline="\r\n")

    for name in ("train.ascii", "test.ascii"):
        write(name, ratings * (rng.random(ratings.shape) < 0.3))
    if rewards:
        write("coat_pseudoGT_ratingM.ascii", ratings)
    for kind, size in (("user", users), ("item", items)):
        write(f"user_item_features/{kind}_features.ascii", np.eye(3)[np.arange(size) % 3])
        (folder / f"user_item_features/{kind}_features_map.txt").write_bytes(b"kind:a\r\nkind:b\r\nkind:c d")
    return folder
