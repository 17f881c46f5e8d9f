"""Marks that writers may leave out make no difference to search, and those that spell a word do."""

import pytest

from deja.text.terms import terms

SAME = [
    ("الْمُخَزِّنُ", "المخزن"),
    ("الـــخادم", "الخادم"),
    ("إعدادات آخر أمر ٱلملف", "اعدادات اخر امر الملف"),
    ("هٰذا مستوى قاعدة", "هذا مستوي قاعده"),
    ("کلید", "كليد"),
    ("ﺍﻟﺨﺎﺩﻡ", "الخادم"),
    ("שָׁלוֹם בְּרֵאשִׁ֖ית", "שלום בראשית"),
    ("בֵּית־סֵפֶר", "בית ספר"),
    ("IŞIK YAPILANDIRMA", "ışık yapılandırma"),
    ("İSTEMCİ İzin", "istemci izin"),
    ("İstemci".lower(), "istemci"),
    ("ΔΙΑΚΟΜΙΣΤΗΣ ΠΡΟΪΟΝ", "διακομιστής προϊόν"),
    ("λόγος ᾠδή", "λογοσ ωδη"),
]
DIFFERENT = [("कल", "काल"), ("कुल", "कल"), ("ไม้", "ไม่"), ("かき", "かぎ"), ("ハン", "パン"), ("ބަސް", "ބިސް")]


@pytest.mark.parametrize(("marked", "bare"), SAME)
def test_optional_marks_and_capitals_are_folded(marked, bare):
    assert terms(marked) == terms(bare)
    assert len(terms(bare)) == len(bare.split())


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_marks_that_spell_a_word_are_kept(one, other):
    assert terms(one) != terms(other)
