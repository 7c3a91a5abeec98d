//! How the model's types are kept in columns, and the few shapes that queries take.

use rusqlite::{
    ErrorCode, OptionalExtension, Params, Row, ToSql, ffi,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};

use super::{Tray, Tx};
use crate::{
    Error, Result,
    model::{
        relay::{MachineState, Seq},
        *,
    },
};

/// Reads one row of a query.
pub(super) type Reader<T> = fn(&Row<'_>) -> rusqlite::Result<T>;

impl Tx<'_> {
    /// Returns how many rows changed.
    pub(super) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }

    /// Returns the new row's id.
    pub(super) fn insert(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.0.prepare_cached(sql)?.insert(params)?)
    }

    pub(super) fn row<T>(&self, sql: &str, params: impl Params, read: Reader<T>) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    /// For a row that another row refers to.
    pub(super) fn existing<T>(&self, sql: &str, params: impl Params, read: Reader<T>) -> Result<T> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, read)?)
    }

    pub(super) fn rows<T>(&self, sql: &str, params: impl Params, read: Reader<T>) -> Result<Vec<T>> {
        self.rows_while(sql, params, read, |_, _| true)
    }

    /// Stops reading at the first row that `wanted` turns down, given those taken before it.
    pub(super) fn rows_while<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: Reader<T>,
        mut wanted: impl FnMut(&[T], &T) -> bool,
    ) -> Result<Vec<T>> {
        let mut taken = Vec::new();
        for row in self.0.prepare_cached(sql)?.query_map(params, read)? {
            let row = row?;
            if !wanted(&taken, &row) {
                break;
            }
            taken.push(row);
        }
        Ok(taken)
    }

    /// The first column of the first row, unless there is no row or it is null.
    pub(super) fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.row(sql, params, |row| row.get(0))?.flatten())
    }

    pub(super) fn values<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }
}

/// Hands out a row's columns in order, so that a reader mirrors its `SELECT`.
pub(super) struct Columns<'a, 'b>(&'a Row<'b>, usize);

impl<'a, 'b> Columns<'a, 'b> {
    pub(super) fn of(row: &'a Row<'b>) -> Self {
        Self(row, 0)
    }

    pub(super) fn take<T: FromSql>(&mut self) -> rusqlite::Result<T> {
        self.1 += 1;
        self.0.get(self.1 - 1)
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        match error.sqlite_error() {
            Some(failure) if failure.extended_code.get() == ffi::SQLITE_IOERR_SHMSIZE => Self::DiskFull,
            Some(failure) => match failure.code {
                DatabaseBusy | DatabaseLocked | FileLockingProtocolFailed => Self::StoreBusy,
                DiskFull => Self::DiskFull,
                ReadOnly | CannotOpen | PermissionDenied | SystemIoFailure => {
                    Self::StoreUnwritable(error.to_string())
                }
                _ => Self::StoreUnreadable(error.to_string()),
            },
            None => Self::StoreUnreadable(error.to_string()),
        }
    }
}

macro_rules! stored_as_inner {
    ($($name:ident),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
                self.0.to_sql(to)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                FromSql::column_result(value).map(Self)
            }
        }
    )*};
}

macro_rules! stored_as_word {
    ($($name:ident),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
                <&str>::from(self).to_sql(to)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(FromSqlError::other)
            }
        }
    )*};
}

stored_as_inner!(AgentId, BatchId, ChatId, LaneId, MessageId, SeatId, Timestamp);
stored_as_inner!(BellId, Handle, Receipt, SeatKey, SessionKey, Ticket);
stored_as_inner!(MachineId, Seq);
stored_as_word!(MachineState, Tray);
stored_as_word!(Activity, AgentKind, Host, Kind, Listening, Outcome, Path, Priority, Trust, WorkStatus);

impl ToSql for Attachments {
    fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
        (!self.is_empty()).then(|| serde_json::json!(self).to_string()).to_sql(to)
    }
}

impl FromSql for Attachments {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str_or_null()?.map_or(Ok(Self::default()), serde_json::from_str).map_err(FromSqlError::other)
    }
}
