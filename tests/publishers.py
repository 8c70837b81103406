"""Invented data in each publisher's exact format."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
import torch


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


def write_taobao(folder, log=False):
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    for name, sizes in (("generator", (128, 128, 88)), ("action", (116, 128, 256, 21))):
        weights = {}
        for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
            weights[f"{2 * layer}.weight"] = torch.tensor(rng.normal(0, inputs**-0.5, (outputs, inputs))).float()
            weights[f"{2 * layer}.bias"] = torch.zeros(outputs)
        torch.save(weights, folder / f"{name}_model.pt", _use_new_zipfile_serialization=False)
    if log:
        states = np.column_stack([rng.integers(2, size=(200, 90)), np.arange(200) % 5 + 1])
        fields = zip(states, rng.uniform(-1, 1, (200, 27)), rng.integers(4, size=(200, 1)), strict=True)
        lines = ("\t".join(",".join(map(str, field)) for field in line) + "\n" for line in fields)
        (folder / "dataset.txt").write_text("".join(lines))
    return folder


def kuairec_matrix(user, video, seconds, ratio, kind="video"):
    time = pd.to_datetime(pd.Series(seconds), unit="s").dt.round("ms")
    return pd.DataFrame(
        {
            "user_id": user,
            f"{kind}_id": video,
            "play_duration": (10_867 * ratio).astype(int),
            f"{kind}_duration": 10_867,
            "time": time,
            "date": time.dt.year * 10_000.0 + time.dt.month * 100 + time.dt.day,
            "timestamp": np.round(seconds, 3),
            "watch_ratio": ratio,
        }
    )


def write_kuairec(folder, layout="new"):
    """The small matrix is the even users by every third video, less one cell. The old layout skips id 5."""
    folder.mkdir(parents=True)
    rng, kind = np.random.default_rng(0), "photo" if layout == "old" else "video"
    ids, tags = (
        np.arange(150) + (layout == "old") * (np.arange(150) >= 5),
        [[index % 7, 30][: 1 + index % 2] for index in range(150)],
    )
    if layout == "old":
        (folder / "item_categories.json").write_text(
            json.dumps({int(video): {"feature_index": feat} for video, feat in zip(ids, tags, strict=True)})
        )
    else:
        pd.DataFrame({"video_id": ids, "feat": tags}).to_csv(folder / "item_categories.csv", index=False)
    if layout == "parts":
        np.savez(
            folder / "small_matrix_liked.npz",
            liked=rng.random((20, 50)) < np.linspace(0, 0.6, 50),
            user_id=np.arange(0, 40, 2),
            video_id=ids[::3],
        )
        return folder
    small = np.outer(np.arange(40) % 2 == 0, np.arange(150) % 3 == 0)
    for name, cells in (("big", ~small & (rng.random(small.shape) < 0.3)), ("small", small)):
        user, video = (axis[1:] for axis in np.nonzero(cells))
        seconds = np.where(rng.random(len(user)) < 0.04, np.nan, 1593878903.438 + rng.uniform(0, 3000, len(user)))
        table = kuairec_matrix(user, ids[video], seconds, rng.lognormal(0, 1, len(user)), kind)
        pd.concat([table, table.head(9 * (name == "big"))]).to_csv(folder / f"{name}_matrix.csv", index=False)
    return folder


def write_retail(folder, table=None):
    """`table` gives the sheet. By default it has 900 purchases, then a return and a row without a customer."""
    folder.mkdir(parents=True)
    if table is None:
        rng = np.random.default_rng(0)
        invoice, item = np.arange(902) // 3, rng.integers(30, size=902)
        table = pd.DataFrame(
            {
                "InvoiceNo": [*(536365 + invoice[:900]).tolist(), "C536379", 536999],
                "StockCode": [f"{85100 + code}A" if code % 2 else 85100 + code for code in item.tolist()],
                "Description": [f"RED MUG, SIZE {code} " if code else None for code in item],
                "Quantity": [6] * 900 + [-1, 2],
                "InvoiceDate": pd.Timestamp("2010-12-01 08:26") + pd.to_timedelta(invoice, unit="h"),
                "UnitPrice": 2.55,
                "CustomerID": np.append(17850 + invoice[:901] % 25, np.nan),
                "Country": "United Kingdom",
            }
        )
    table.to_excel(folder / "Online Retail.xlsx", index=False, engine="xlsxwriter")
    return folder


def write_movietweetings(folder):
    folder.mkdir(parents=True)
    ratings = np.random.default_rng(0).permutation(_ratings(60, 50, 0.3, 0))
    lines = (f"{user}::{item:07}::{2 * stars}::{1365029107 + row}\n" for row, (user, item, stars) in enumerate(ratings))
    (folder / "ratings.dat").write_text("".join(lines))
    lines = (f"{item:07}::Fantômas: Part {item} (1913)::{'Crime|Drama' * (item % 2)}\n" for item in range(1, 55))
    (folder / "movies.dat").write_text("".join(lines), encoding="utf-8")
    return folder
