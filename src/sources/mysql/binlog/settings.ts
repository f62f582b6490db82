/** What the server must be set to for its log to hold whole rows under their columns' names. */
export const SETTINGS = {
  binlog_format: "ROW",
  binlog_row_image: "FULL",
  binlog_row_metadata: "FULL",
  binlog_row_value_options: "",
  binlog_transaction_compression: "OFF",
};
export type Setting = keyof typeof SETTINGS;

export const assignment = (name: Setting) => `${name} = '${SETTINGS[name]}'`;
