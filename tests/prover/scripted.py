import textwrap


class Scripted:
    """Gives its texts in turn, and then the last for ever."""

    def __init__(self, *texts):
        self.texts, self.requests = texts, []

    def propose(self, requests):
        start, self.requests = len(self.requests), [*self.requests, *requests]
        places = (min(start + i, len(self.texts) - 1) for i in range(len(requests)))
        return [textwrap.indent(self.texts[place], "  ") for place in places]
