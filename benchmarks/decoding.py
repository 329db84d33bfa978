"""Which library reads short tables in legacy encodings right most often.

The peers are in the `bench` extra. Each is asked once, as `latentia.runtime.files.decode` asks.
"""

import random
from collections.abc import Callable, Iterator

from benchmarks.harness import print_table, run_studies
from latentia.runtime.decoding import decode

WORDS = {
    "cp1252": [
        "Größe Gewicht München Köln Zürich männlich weiblich Ausbildung Qualität °C",
        "âge année durée Besançon Nîmes élevé revenu prix_€ santé µg/l",
        "año región Málaga niño educación edad país sí peso",
        "São_Paulo população região não idade saúde renda Brasília",
        "Malmö Göteborg ålder kön inkomst Västerås län vikt",
        "Zürich São_Paulo Málaga Besançon Århus José Müller François Muñoz Größe Montréal café",
    ],
    "cp1250": [
        "Łódź Kraków Gdańsk Wrocław Poznań płeć wiek dochód Białystok mężczyzna",
        "Plzeň věk příjem žena muž pohlaví Brno výška",
        "Győr életkor Pécs nő férfi jövedelem testsúly",
    ],
    "cp1251": ["Москва возраст пол доход вес рост да нет Казань мужской женский регион"],
    "cp1254": ["İstanbul İzmir yaş gelir ağırlık kadın erkek Muğla Eskişehir hayır evet"],
    "shift_jis": ["東京 大阪 年齢 性別 体重 身長 はい いいえ 男性 女性 収入"],
    "gb18030": ["北京 上海 年龄 性别 体重 身高 是 否 男 女 收入"],
}
TABLES = 300


def table(words: list[str], rng: random.Random, rows: int) -> str:
    """A header and a column of levels, with one to six words from the language in all."""
    names = [*rng.sample(words, rng.randint(0, 3)), "x", "y", "group"][:3]
    levels = rng.sample(words, rng.randint(1, 3))
    lines = (f"{rng.random():.3f},{rng.randint(0, 99)},{rng.choice(levels)}" for _ in range(rows))
    return "\n".join([",".join(names), *lines, ""])


def decoders() -> dict[str, Callable[[bytes], str]]:
    import cchardet
    import chardet
    import chardetng_py
    from charset_normalizer import from_bytes

    return {
        "Latentia": lambda raw: decode(raw, "table").text,
        "chardet": lambda raw: raw.decode(chardet.detect(raw)["encoding"]),
        "chardetng": lambda raw: raw.decode(chardetng_py.detect(raw, allow_utf8=True)),
        "uchardet": lambda raw: raw.decode(cchardet.detect(raw)["encoding"]),
        "charset-normalizer": lambda raw: str(from_bytes(raw).best()),
    }


def encodings() -> None:
    def right(decoder: Callable[[bytes], str], text: str, encoding: str) -> bool:
        try:
            return decoder(text.encode(encoding)).removeprefix("\ufeff") == text
        except (ValueError, TypeError, LookupError):
            return False

    def rows() -> Iterator[list[object]]:
        for encoding in ("utf-8", "utf-16", *WORDS):
            rng = random.Random(1)
            pools = WORDS.get(encoding) or [words for each in WORDS.values() for words in each]
            texts = [
                table(rng.choice(pools).split(), rng, rng.choice([5, 30, 300]))
                for _ in range(TABLES)
            ]
            counts = (sum(right(each, t, encoding) for t in texts) for each in decoders().values())
            yield [encoding, *(f"{count / TABLES:.0%}" for count in counts)]

    print_table("Tables read right", ["Encoding", *decoders()], rows())


if __name__ == "__main__":
    run_studies([encodings])
