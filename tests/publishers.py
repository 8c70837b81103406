"""Invented data in each publisher's exact format."""

import numpy as np
import pandas as pd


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


def _ratings(users, items, share, seed):
    rng = np.random.default_rng(seed)
    user, item = np.nonzero(rng.random((users, items)) < share)
    return np.column_stack([user + 1, item + 1, rng.integers(1, 6, len(user))])


def write_yahoo(folder):
    folder.mkdir(parents=True)
    for seed, (part, users) in enumerate([("train", 80), ("test", 40)]):
        np.savetxt(folder / f"ydata-ymusic-rating-study-v1_0-{part}.txt", _ratings(users, 30, 0.3, seed), "%d", "\t")
    return folder


def write_ml100k(folder):
    folder.mkdir(parents=True)
    ratings = _ratings(60, 120, 0.2, 0)
    np.savetxt(folder / "u.data", np.column_stack([ratings, 881250949 + np.arange(len(ratings))]), "%d", "\t")
    return folder


KUAIRAND_HEADER = (
    "user_id,video_id,date,hourmin,time_ms,is_click,is_like,is_follow,is_comment,is_forward,is_hate,long_view,"
    "play_time_ms,duration_ms,profile_stay_time,comment_stay_time,is_profile_enter,is_rand,tab"
)


def write_kuairand(folder, tables=None, videos=30):
    """`tables` gives some columns of the two standard logs and the random one. The rest are made up."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    names = ["log_standard_4_08_to_4_21_pure", "log_standard_4_22_to_5_08_pure", "log_random_4_22_to_5_08_pure"]
    for index, name in enumerate(names):
        given = (
            tables[index]
            if tables
            else {"user_id": rng.integers(50, size=400), "video_id": rng.integers(videos, size=400)}
        )
        size = len(given["user_id"])
        table = {column: rng.integers(2, size=size) for column in KUAIRAND_HEADER.split(",")}
        table |= {"time_ms": 1650597406154 + rng.integers(10**9, size=size), "date": 20220422, "hourmin": 1100}
        table |= {"play_time_ms": rng.integers(20_000, size=size), "duration_ms": 10_000 * rng.integers(4, size=size)}
        pd.DataFrame(table | given).to_csv(folder / f"{name}.csv", index=False)
    tags = np.resize(["39", "0,12", ""], videos)
    pd.DataFrame({"video_id": range(videos), "video_type": "NORMAL", "tag": tags}).to_csv(
        folder / "video_features_basic_pure.csv", index=False
    )
    return folder
