import ctypes
import sys

import numpy as np
import pytest

from uasek_vec.search.bm25 import KeywordMatch

SIGNALLING_NAN = 0x7FA00000


class Litter(ctypes.Structure):
    _fields_ = [("words", ctypes.c_uint32 * 16384)]


@pytest.mark.skipif(sys.platform != "linux", reason="It calls the C library.")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("terms", range(1, 9))
def test_a_share_is_right_and_silent_whatever_was_left_on_the_stack(terms):
    litter = Litter()
    np.ctypeslib.as_array(litter.words)[:] = SIGNALLING_NAN
    pass_by_value = ctypes.CDLL(None).getpid
    weights = 2 ** np.arange(terms, dtype=np.float32)
    for passages in range(1, 9):
        sets = np.arange(passages, dtype=np.uint64) % np.uint64(2**terms)
        match = KeywordMatch(np.zeros(passages, np.float32), sets, weights)
        pass_by_value(litter)
        assert match.share(sets, weights).tolist() == sets.tolist()
