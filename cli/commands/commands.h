/* The commands, a file each. One gets the arguments from its own name on, and returns the status.
 */
#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

typedef int command_function(int argc, char **argv);

command_function stat_command;
command_function trace_command;
command_function list_command;
command_function doctor_command;

command_function record_command;
command_function report_command;
command_function annotate_command;
command_function diff_command;
command_function flamegraph_command;
command_function view_command;
command_function export_command;
command_function dump_command;
command_function info_command;

#endif
