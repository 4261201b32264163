"""An mrjob script that knows nothing of Partita: how often each word follows each length of word."""

from itertools import pairwise

from mrjob.job import MRJob


class WordsAfterLengths(MRJob):
    def mapper(self, _, line):
        for before, word in pairwise(line.split()):
            yield (len(before), word), 1

    def combiner(self, key, counts):
        yield key, sum(counts)

    def reducer(self, key, counts):
        self.increment_counter("pairs", "different")
        yield key, {"count": sum(counts)}


if __name__ == "__main__":
    WordsAfterLengths.run()
