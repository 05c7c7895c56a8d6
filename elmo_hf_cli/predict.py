"""Every task has a command that runs its model, which is made from the task's entry."""

from argparse import ArgumentParser, Namespace

from elmo_hf_settings.tasks import TaskEntry

from .common import add_inputs, add_model, add_output
from .options import add_options, keywords


class TaskCommand:
    """This has `configure` and `run`, as the module of any other command has."""

    def __init__(self, task: TaskEntry) -> None:
        self.task = task
        self.__doc__ = task.purpose

    def configure(self, parser: ArgumentParser) -> None:
        add_inputs(parser, self.task.input)
        add_options(parser, *self.task.input_options)
        add_model(parser, self.task.noun)
        add_output(parser, self.task.output_formats)

    def run(self, arguments: Namespace) -> None:
        from elmo_hf import predict_file

        predict_file(
            arguments.inputs,
            arguments.output,
            arguments.model,
            task=self.task.name,
            output_format=arguments.format,
            device=arguments.device,
            precision=arguments.precision,
            **keywords(arguments, *self.task.input_options),
        )
