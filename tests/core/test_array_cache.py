import numpy as np

from uasek_vec.storage.array_cache import ArrayCache


def test_the_longest_unused_goes_first_and_one_too_large_is_still_returned():
    cache, made = ArrayCache(25_000), []

    def get(key, size=10_000):
        return cache.get(key, lambda: made.append(key) or (np.zeros(size, np.uint8),))

    for key in "abacab":
        get(key)
    assert made == list("abcb")
    assert len(get("huge", 99_000)[0]) == 99_000
