"""Train a model."""

from halluscope.errors import at
from halluscope.hardware import Device, Hardware
from halluscope.job import run_job
from halluscope.lab.training import train
from halluscope.plan.launch import running_jobs


def main(model: str, threads: int, device: Device) -> None:
    with at(model):
        train(running_jobs().plan.trainings[model], model, Hardware(threads, device))


if __name__ == "__main__":
    run_job(main)
