-- A store that wildpoint 0.1.0 wrote, as SQLite dumps it. Never regenerate it.
PRAGMA journal_mode = WAL;
PRAGMA application_id = 2003857012;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE annotations (
        participant TEXT NOT NULL,
        t_ms REAL NOT NULL,
        label TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (participant, label, t_ms)
    );
INSERT INTO "annotations" VALUES('me',1700000000000.0,'dose','1');
CREATE TABLE chunks (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        first_seq INTEGER NOT NULL,
        n INTEGER NOT NULL,
        start_ms REAL NOT NULL,
        end_ms REAL NOT NULL,
        data BLOB NOT NULL,
        UNIQUE (session, first_seq)
    );
INSERT INTO "chunks" VALUES(1,0,159,1700000000000.0,1700000004580.0,X'785EBDD0CD0DC3200C05601B891F898004218104DAE97AE82E5DA21B758AEE512B4AD45CCD21EFE4833FF9C920E0F9FDBC1000123BF02E6C933A1115E4C7F2094017027CFC6F0921943266F03EC63497B2B6D6EE5B68584B99538CDE0FC62845ABBB434429B5B6CE85304E392FB5D6DB161A969CA73104E7ACD652D2EA8E7A2E9D8A72DF8347590EBC101D6F61D5EB433F2DF41A93');
CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        start_ms REAL NOT NULL,
        end_ms REAL NOT NULL,
        kind TEXT NOT NULL,
        body TEXT NOT NULL
    );
INSERT INTO "notes" VALUES(1,1,1700000000500.0,1700000000500.0,'target','{"box":[490,90,60,20]}');
INSERT INTO "notes" VALUES(2,1,1700000002500.0,1700000002500.0,'target','{"box":[90,90,60,20]}');
INSERT INTO "notes" VALUES(3,1,1700000004500.0,1700000004500.0,'target','{"box":[490,90,60,20]}');
CREATE TABLE participants (
        participant TEXT NOT NULL,
        attribute TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (participant, attribute)
    );
INSERT INTO "participants" VALUES('me','group','a');
CREATE TABLE sessions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        uid TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(16)))),
        participant TEXT NOT NULL,
        label TEXT NOT NULL,
        device TEXT NOT NULL,
        context TEXT NOT NULL CHECK (context IN ('natural', 'task')),
        has_calendar INTEGER NOT NULL,
        next_seq INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "sessions" VALUES(1,'bdc8c11a32dddc052363e759fbaa0a3f','me','1','','natural',1,159);
CREATE INDEX sessions_by_participant ON sessions (participant, label);
CREATE INDEX notes_by_session ON notes (session, kind, start_ms);
CREATE TRIGGER forget_study_rows AFTER DELETE ON sessions
    WHEN NOT EXISTS (SELECT 1 FROM sessions WHERE participant = old.participant) BEGIN
        DELETE FROM participants WHERE participant = old.participant;
        DELETE FROM annotations WHERE participant = old.participant;
    END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sessions',1);
INSERT INTO "sqlite_sequence" VALUES('notes',3);
COMMIT;
