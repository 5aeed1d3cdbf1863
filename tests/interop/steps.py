"""What examples/pytorch should compute."""


def steps_of(number: int) -> int:
    steps = 0
    while 1 < number < 2**63:
        number = 3 * number + 1 if number % 2 else number // 2
        steps += 1
    return steps if number == 1 else -1


NUMBERS = [*range(-2, 995), 63_728_127, 2**62, 2**63 - 1]
STEPS = [steps_of(number) for number in NUMBERS]
