// Given to `node --import` before a bundle. Writes its commands to $COMMANDS_FILE as JSON, with the flags that `--help` hides.
import { EventEmitter } from 'node:events';
import { writeFileSync } from 'node:fs';

// A bundle does not export its commander program, but that is an EventEmitter.
const commands = [];
const { init } = EventEmitter;
EventEmitter.init = function (...args) {
  if ('createCommand' in this) commands.push(this);
  init.apply(this, args);
};

function describe(command, parents) {
  const path = [...parents, command.name()];
  const subcommands = command.createHelp().visibleCommands(command);
  return [
    { name: path.join(' '), options: command.options, operands: command.registeredArguments },
    ...subcommands.flatMap((each) => describe(each, path)),
  ];
}

process.on('exit', () => {
  const program = commands.find((each) => each.name() === 'muster');
  writeFileSync(process.env.COMMANDS_FILE, JSON.stringify(describe(program, [])));
});
