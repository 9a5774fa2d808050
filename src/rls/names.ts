// Every pattern over the names that an author chose. A name guides seeding, orders the report, or lowers a leak
// to `review`.

// Who a column names

export const AUTHOR = new RegExp(
  "sender|author|^from|follower|requester|requestor|inviter|actor|reporter|reviewer|blocker|rater|voter|poster|commenter|referrer|(sent|posted|written|invited|requested|reported|shared)_?by" +
    "|^(id_)?(remitente|remetente|emisor|autor|auteur|exp[eé]diteur|absender|verfasser|mittente|afzender|nadawca|g[oö]nderen|pengirim|avs[aä]ndare|otpravitel)",
  "i",
);
export const ADDRESSEE = new RegExp(
  "recipient|receiver|^to(_|$)|assignee|^assigned_?(?!by)|assigned_?to|following|followee|followed|shared_?with|friend|invitee|invited|addressee|target|blocked|reported|reviewee|referred|mention|(updated|modified|approved|reviewed|verified|processed|deleted|resolved)_?by" +
    "|^(id_)?(destinat|receptor|empf(ae|ä|a)nger|ontvanger|odbiorca|al[iı]c[iı]|penerima|mottagare|poluchatel)",
  "i",
);
export const OWNER =
  /^(id|uid|user|(auth_?)?user_?id|profile_?id|owner.*|(id_)?(usu[aá]rio|utilisateur|benutzer|nutzer|utente|gebruiker|propietario|proprietario|propri[eé]taire|besitzer|dono)(_?id)?)$/i;
export const SOLE_OWNER = /^owner/i;
export const STAMP = /_?by(_?id)?$|creator/i;
export const PERSON =
  /^((auth_?)?user|owner|author|sender|recipient|receiver|creator|admin)_?id$|^(created_?by|owner)$/i;
export const GROUP =
  /^(team|org|organi[sz]ation|tenant|workspace|company|account|group|room|project|household)_?id$/i;

// What a table holds

export const PROFILES = /profile|user|people|person/i;
export const ROLE_LIST = /admin|staff|moderator|(^|user_)roles?$/i;
export const STAFF_LIST = /admin|staff|moderator|employee|role/i;
export const LISTS_PEOPLE =
  /member|share|particip|collab|invit|assign|attend|enrol|role|permission|access|_users$|notif/i;
/** Each row says that somebody takes part in something. */
export const PARTICIPANTS = /participa|attendee/i;
/** A group keeps these about its people, who don't write them. */
export const DESCRIBES_PEOPLE = /split|roster|guest|player|grade|shift|watcher|mention|recipient|payroll/i;
export const ASKS_FOR_ENTRY = /request|application|report/i;
export const JOURNAL = /notif|activit|audit|_logs?$/i;
/** What the app tells its users. */
export const NOTICES = /notifica/i;
/** Each row only tells what happened. */
export const HISTORY = /(^|_)(history|usage)$/i;
/** What people write in order to be seen. */
export const PUBLISHED =
  /(^|_)(profiles?|posts?|articles?|blogs?|comments?|replies|likes?|reactions?|votes?|reviews?|ratings?|follow(s|ers)|leaderboards?|badges?|achievements?|products?|packages?|listings?|testimonials?|tags?|categories|courses?|events?|threads?|topics?|announcements?|timetables?)(_|$)/i;
/** `payment_methods` holds no payments. */
export const CATALOGUE =
  /^(?!.*(admin|private|secret)).*(^|_)(settings|config|methods|types|categories|plans|options|info|fees|rates|tiers)$/i;
/** Where customers send money, or whom they ask. */
export const POINTS_OF_CONTACT = /(^|_)(numbers|accounts|wallets|channels|managers|agents)$/i;
/** Where a business can be found and called. */
export const PREMISES =
  /(^|_)(stores?|shops?|branch(es)?|offices?|outlets?|restaurants|hospitals|clinics|pharmacies)(_locations?)?$|^locations$/i;
/** Its codes prove that a person got a message. */
export const ONE_TIME_CODES = /(^|_)(otps?|verification_codes)(_|$)/i;
/** Each row moves a balance that the app's owner stands behind. */
export const LEDGER = /(wallet|points?|credits?|coins?|loyalty)_(transactions?|ledger|history)$/i;
/** Each row can be spent like money. */
export const VOUCHERS =
  /(^|_)(coupons?|vouchers?|gift_?cards?|(promo|discount)_codes?|cupo(m|ns|n|nes)|gutscheine?)$/i;
/** What is bought at a price that was set before, unlike a bid or an offer. */
export const PURCHASE =
  /(^|_)(orders?|purchases?|bookings?|reservations?|appointments?|rentals?|rides?|trips?|enrol+ments?|pedidos?|commandes?|reservas?)(_(items?|lines|requests?))?$/i;
export const CART = /(^|_)(cart|basket)s?(_items)?$/i;
/** What somebody asks for, and another grants. */
export const REQUEST =
  /request|application|verification|kyc|claim|submission|withdrawal|deposit|visit|viewing/i;
/** Beside a `reason` or a `description`, each row asks staff to look into something. */
export const COMPLAINTS = /(^|_)(reports|complaints|flags|support_tickets)$/i;
/** Each row asks for a role or a membership, which another table holds. */
export const ENTRY_REQUESTS = /(^|_)(join|access|role|membership)_requests$/i;
/** The same, where it starts with the name of one of the app's roles. */
export const ROLE_REQUESTS = /^(\w+)_(requests|applications)$/i;
/** Whoever sends one says what it offers. */
export const INVITATION = /invit/i;
/** What somebody puts forward, for another to accept. */
export const OFFER = /(^|_)(quotes?|offers?|bids?|proposals?)$/i;
/** Nobody checks themself. */
export const IDENTITY_CHECK = /verification|kyc/i;
/** What people say to each other, or of each other. */
export const SPEECH = /(^|_)(messages?|comments?|replies|reviews?|mensage(m|ns)|mensajes?)$/i;
/** A row here is what a buyer gets. */
export const ADMISSION = /(^|_)(enrol+ments?|unlocks?|purchases?|matr[ií]culas?)$/i;
export const BOUGHT_AT = /^(purchased|enrolled|unlocked)_(at|on)$/i;
export const SUBSCRIPTION = /(^|_)(subscription|abonnement|assinatura|suscripcion)e?s?$/i;
/** A place or a standing that the app sells for a time. */
export const PAID_SPOT = /(^|_)(ads?|advert\w*|premium|boost\w*|sponsor\w*|featured|promoted)(_|$)/i;
/** Each row says that money was sent. */
export const PAYMENTS =
  /(^|_)(payments?|payment_(history|records|transactions)|pagamentos?|pagos|paiements?)$/i;
/** What somebody is asked to pay. */
export const BILL = /(^|_)(invoices?|bills?|fines?|dues|faturas?|facturas?|factures?)$/i;
/** Each row is a use of something that is limited. */
export const USAGE = /(^|_)(usages?|uses|quotas?|rate_?limits?|attempts?|redemptions?|claims?)(_|$)/i;
export const AUDIT = /audit/i;
/** Only its person can say. */
export const SELF_KNOWN = /birth|(^|_)(dob|age)$|nasc|nacim|naissance|geburt/i;
/** What was paid for or granted has ended. */
export const LAPSED = /^(cancel|expired|past_due|unpaid|lapsed|overdue|suspend|revoked|vencid|expirad)/i;
/** How much of the app a customer may use. */
export const PLAN_LIMIT = /^max_\w+s$|_(limit|quota)$/i;
/** Each row is a customer of the app's. */
export const FIRMS = /^(orgs|organi[sz]ations|companies|tenants|workspaces|businesses|accounts|empresas)$/i;
/** It only illustrates its parent. */
export const PICTURES = /_(images|photos|pictures|media|portfolios?|gallery)$/i;
/** Each row says that somebody looked at something. */
export const TRACKING = /(^|_)(views|clicks|impressions|analytics|(user|visitor|page)_tracking)(_|$)/i;
/** Each row says that its user has passed something. */
export const CERTIFICATES = /(^|_)(certificates?|certificados?)$/i;
/** In a bucket's name: its files are there to be looked at. */
export const FOR_SHOW = /avatar|image|imagen|photo|foto|picture|logo|banner|cover|thumbnail|public|profile/i;
/** In a bucket's or a column's name: the picture by which somebody wants to be known. */
export const EMBLEM = /avatar|logo|banner|cover|profile/i;
/** In a bucket's name: its files are there to be taken away. */
export const DOWNLOADS = /[-_](files|downloads|pdfs)$/i;
/** In a bucket's name: its files pass between two people. */
export const CONVERSATION = /(^|[-_])chats?([-_]|$)/i;
/** In a bucket's name: each file is about one person. */
export const PERSONAL_FILES = /(^|_)(reports|prescriptions?|payslips?|cvs?)$/i;
export const NOT_FOR_STRANGERS =
  /private|secret|(^|_)(orders?|payments?|invoices?|transactions?|logs?|sessions?|messages?|patients?|leads?|customers?|admins?|documents?|receipts?|contracts?|kyc|licen[cs]es|resumes?|attachments?|notes?|diar(y|ies)|journals?|attendance|salar(y|ies)|medical|contacts?|invites?|invitations?|verification|tokens?|keys?|coupons|vouchers|proofs?|(promo|referral|discount|access|gift|invite)_codes)(_|-|$)/i;

// What a column holds

/** A stranger can learn ids, names and addresses. These they would have to be given. */
export const SECRET =
  /token|secret|code|c[oó]digo|codice|password|senha|hash|(^|_)(key|pin|clave|chave|kod)$/i;
/** What a person signs in with. */
export const PASSWORD = /^((admin|encrypted)_)?(password|senha|contrase[nñ]a|mot_de_passe)(_hash)?$/i;
/** A secret so short that all its values can be tried. */
export const PIN = /(^|_)pin(_|$)/i;
/** It holds such a secret, or its hash, from which it is soon worked out. */
export const STORED_PIN = /^(?!(map|location|is)_)(\w+_)?pin(_(hash|plain|digest))?$/i;
export const KNOWABLE = /id$|slug|name|number/i;
export const SENSITIVE =
  /(^|_)(pass(word|wd|code|phrase)|pwd|secrets?|tokens?|apikey|key|e_?mails?|(tele)?phones?|telefon[eo]?|celular|whatsapp|mobile|ssn|cpf|iban|(credit_)?card_number|credentials?)(_|\d|$)/;
/** Nobody shows these of themself to all comers. */
export const INTIMATE =
  /birth|symptom|diagnos|salary|earnings|balance|passport|(id|account)_number|national_id|bank_account|current_lat/i;
/** Beside a code, it shows that the code is worth having. */
export const SPENT = /^(is_)?(used|redeemed|claimed)(_|$)/i;
/** What a row of a list is called. A record of something that happened has none. */
export const LABEL = /^(name|title|label|nome|nombre|nom|nama|t[ií]tulo|titre|titel)(_\w\w)?$/i;
/** Says whom a job is for, or where they live. */
export const CLIENT_DETAIL =
  /^((client|customer|patient|guest|passenger)_name|(pickup|delivery|home)_address)$/i;
/** What gives a way in, or shows a shop's margin or a test's answers, in a row that is otherwise for all. */
export const INSIDE_KNOWLEDGE =
  /(share|invite|join|access)_code|(cost|purchase|supplier)_price|correct_(answer|option)|^is_correct$|policy_number|background_check|commission_rate|(admin|internal)_notes/i;
export const HARMLESS =
  /(^|_)(count|verified|used|limit|type|public_key)$|^(sort|translation|i18n|foreign|primary|music(al)?)_key$|^key_(?!hash|value|secret|data|code|location)/;
export const TALLY =
  /(?<![a-z])count|Count|stock|inventory|quantity|available|remaining|seats|spots|sold|likes|votes|views|visits|clicks|downloads|follow|rating|score|karma|reputation/;
/** A count that every visitor is meant to raise. */
export const ATTENTION =
  /(^|_)(views?|viewers|likes?|visits?|visitors?|clicks?|hits|plays?|downloads?|impressions?|shares?)(_|$)/i;
/** What a message or a review says. */
export const SAID =
  /^(content|body|text|message|comment|review|rating|(message|review|comment)_text|conte[uú]do|contenido|mensagem|mensaje|texto)$/i;
/** In a message: which side of a talk wrote it, or whom it is for. */
export const SIDE =
  /role|admin|staff|(^|_)(sender|from|to|bot|ai|assistant|response|reply|session|recipient|receiver|read|status|subject)(_|$)/i;
export const LAST_CHANGED = /updated|modified|last/i;
export const ENDED =
  /deleted|archived|revoked|banned|suspended|removed|left|blocked|disabled|cancel|used|accepted|closed/i;
export const END_DATE = /expir|end|until|due|out|finish|deadline|_to$/i;
/** When something that was bought is over. */
export const TERM_END = /(^|_)(ends?|until|expir\w+)(_|$)/i;
export const MAIL = /mail/i;
export const FILE_PATH = /path|file|key|url/i;
export const FILE_NAME = /path|file|key|name|url|slug/i;
export const ROLE_COLUMN = /^(\w+_)?roles?$|^(user|account)_?type$|^is_?(super_?)?(admin|staff|moderator)$/i;
/** In a person's own row: what they may do in the app, if anything. */
export const ACCOUNT_STATE = /^(role|(account_)?status|(is_)?(active|approved|blocked|banned|suspended))$/i;
export const RANK_COLUMN = /role|admin|permission|level|^can_/i;
export const STANDING = /role|permission|level|status|state/i;
export const KIND = /role|status|type|level/i;
/** It says which of several things a row of settings is for. */
export const ROW_KIND = /(^|_)(type|kind|key|provider|category)$/i;
export const APPROVAL = /approved|accepted/;
/** Somebody has looked at the row, and vouches for it. */
export const VOUCHED = /(^|_)(approved|verified|aprovad[oa]|aprobad[oa]|verificad[oa])$/i;
/** Something that a user should be given, and not take. */
export const ENTITLEMENT =
  /^(?!(hide|show)_).*?(^|_)(verified|paid|premium|pro|vip|plan|tier|credits?|balance|earnings|coins|approved|subscribed|boosted|promoted|sponsored|admin|banned|saldo|solde|cr[eé]ditos|aprovad[oa]|aprobad[oa]|verificad[oa])$|^(role|is_verified_\w+|(has_)?(lifetime|premium|pro|vip|unlimited)_access|subscription_\w+|(kyc|payment|approv(al|ed)|verification|background_check)_status|payment_(succe\w+|confirmed|received))$/i;
/** It marks a row as one that comes with the app. */
export const BUILT_IN = /\bis_(default|system|built_?in|preset)\b/i;
/** It sets a row above others' rows. */
export const PROMINENCE =
  /(^|_)(featured|pinned|boosted|promoted|sponsored|highlighted|trending|recommended|official|expert)(_|$)/i;
/** What the app takes for itself, or how much it lets a row count. */
export const RATE =
  /(^|_)(commission(_rate|_percent\w*)?|(platform|service)_fee\w*|cost_per_\w+|multiplier|vot(e|ing)_(power|weight))$/i;
/** In a person's own row: how much they may use. */
export const ALLOWANCE = /(^|_)(limit|quota|allowance)(_|$)/i;
/** One party's yes, where the rest of the name says whose. */
export const CONSENT = /(^|_)(agreed|confirmed|accepted|approved|signed|completed)(_by|_at)?(_|$)/i;
/** The same as an entitlement, where somebody else also writes the row. */
export const AWARDED = /(^|_)(grade|marks?|featured|winning|discount|salary)$/i;
/** What an employer pays a person, unlike what they ask for. */
export const WAGE = /^(?!.*(expect|desir|prefer|min|max)).*(salar[yi]|salaire|wage)/i;
/** On a thing for sale, these are its seller's to say. */
export const SELLERS_CHOICE = /(^|_)(premium|paid|grade|discount)$/i;
/** What staff say of a person, in a row that only they can add. */
export const ASSESSMENT = /(^|_)(rating|score)$/i;
/** What one person thinks of another, or of their work. */
export const RATING = /(^|_)(rating|stars)$/i;
/** In a test: the score that passes it. */
export const PASS_MARK = /^pass(ing)?_(score|marks?|percent(age)?|grade)$/i;
/** Its `questions` come with their answers, unlike a survey's. */
export const EXAM = /(^|_)(quiz(zes)?|tests?|exams?)$/i;
/** What others' deeds, or a contract, give a person. */
export const REPUTATION = /(^|_)(rating|reputation|karma|points|xp|trust_score|commission_rate)$/i;
/** It keeps a prize from being taken twice. */
export const COLLECTED = /(reward|bonus|prize)_(claimed|paid|given|collected)$|^(is_)?claimed$/i;
/** Beside a mark, it shows that somebody gives the mark. */
export const GRADED = /^(graded|marked|evaluated)_(by|at)$/i;
/** The mark itself. */
export const MARK = /^(grade|score|marks?|points)(_(earned|obtained|awarded))?$/i;
/** What the app pays out. */
export const CREDITED = /_(credited|awarded)$/i;
/** In a table's or a column's name: how much of an allowance is spent. */
export const QUOTA = /(^|_)(usage|quotas?|limits?|used|remaining|trials?)(_|$)/i;
/** Each row counts what one person has had of an allowance. */
export const METERS = /(^|_)(usage|quotas?)(_(limits|tracking|counters))?$|(^|_)(plan|rate)_limits$/i;
/** Until it is set, a row is a draft. */
export const RELEASED = /^(is_)?published$/i;
/** When somebody said yes. */
export const DECIDED_AT = /(^|_)(approved|verified|validated|reviewed|paid|payment_confirmed)_(at|on)$/i;
export const BALANCE = /balance|credits|coins|earnings|payout|wallet|saldo|solde|cr[eé]ditos|guthaben/i;
/** In a table's name or a page's path: users take money out of the app. */
export const CASH_OUT = /withdraw|payout|cash_?out|saque|retiro|retrait/i;
/** In a table's name: the app keeps its users' own books, and holds none of their money. */
export const OWN_BOOKS = /budget|expense|savings?_goal|despesa|gasto/i;
/** What money that is left with the app brings in. */
export const YIELD = /(^|_)(profit|profit_loss|pnl|earned|returns?|roi|reward|bonus|interest)(_amount)?$/i;
/** What a user puts their money into. */
export const STAKE =
  /(^|_)(investments?|investment_plans|stakes?|stakings?|bets?|positions|holdings|transactions?|earnings)$/i;
export const PRICE = /price|precio|pre[cç]o(_|$)|prix|preis|prezzo|harga|(^|_)(sub)?total(_amount|_cents)?$/i;
/** What the lines of a sale add up to. */
export const SUM_TOTAL = /^(grand_|sub)?total(_(amount|price|cents))?$/i;
/** How many of a thing a line of an order is for. */
export const QUANTITY = /^(quantit(y|[eéaà])|qty|quantidade|cantidad|menge|anzahl|jumlah)$/i;
/** What a voucher is worth. */
export const FACE_VALUE =
  /discount|percent|amount|value|balance|credit|desconto|descuento|valor|rabatt|wert/i;
/** The other sums of a purchase: what is added to its price or taken off, and who gets which part. */
export const CHARGE = /(^|_)(fare|fee|commission|payout|earnings|discount)(_amount|_cents)?$|^amount$/i;
/** What was paid for a row's own sake. */
export const FEE = /(^|_)(fee|paid)(_|$)/i;
/** What it takes to open something, and the switch that says it is open. */
export const COST = /^price|(^|_)cost$/i;
export const UNLOCKED = /^(is_)?unlocked$/i;
/** What a reward costs in points, which makes points worth having. */
export const POINTS_PRICE = /(points|xp)_(required|cost|price|needed)|(cost|price|required)_(in_)?points/i;
/** In a person's link: the row is their offer. */
export const PROVIDER =
  /seller|vend(or|eur|edor|itore)|provider|merchant|host|landlord|trainer|teacher|instructor|tutor|coach|doctor/i;
/** In a person's link: they are the one who pays. */
export const PAYER = /patient|customer|client|payer|tenant|student|buyer|resident/i;
/** When the free use of the app is over. */
export const TRIAL_END = /trial_(ends?|expir\w+|until)(_|$)/i;
/** In a person's link: they are paid, and so they name the price. */
export const SELLER = new RegExp(`${PROVIDER.source}|^owner|created_?by`, "i");
/** What is sold, where a row has a price. */
export const GOODS =
  /^(video|media|download|file|pdf|material|content|recording|\w*(meet|zoom|room|stream)\w*)_(url|link|path)$/i;
/** It says who must pay for a row that has no price of its own. */
export const PAYWALL = /^(is_)?premium$|^(access|required)_(level|tier|plan)$/i;
/** In a function's name: it works out what something would cost. */
export const QUOTATION = /price|fare|rate|quote/i;
/** In a function's name: it numbers a document. */
export const SERIAL = /next|n[uú]m(ber|ero)/i;
/** In a subscription: what it is to. */
export const PLAN = /^(subscription_)?(plan|tier|package|type)(_(id|type|name))?$/i;
/** The same in a person's own row, where other plans are for meals or workouts. */
export const PAID_PLAN = /^(subscription_(plan|tier|type|status)|plan(_(type|tier))?|tier)$/i;
export const PAYMENT_SERVICE = /stripe|paypal|paddle|razorpay|paystack|mercado_?pago|lemon_?squeezy/i;
export const MONEY =
  /amount|price|total(_[a-z]{3})?$|cost|fee|cents|credits|coins|valor|monto|montant|betrag|import[eo]$|precio|pre[cç]o|prix|preis|prezzo|harga/i;
/** What a firm makes. */
export const TAKINGS = /revenue|profit|turnover|receita|faturamento/i;
/** The sums of a contract, beside its price. */
export const DUES = /(^|_)(rent|deposit|rate|salary|wage)(_|$)/i;
export const STATUS = /stat(us|e|ut|o$)|estado|situa[cç][aã]o|[eé]tat$/i;
/** Beside a contact detail, it shows that the detail is a business's. */
export const SHOPFRONT =
  /website|logo|rating|(opening|business|working)_hours|instagram|facebook|social|(business|shop|store)_name|(display|sort)_order|order_index/i;
/** In the path of a server's script. */
export const PAYMENT = /pay|pag(o|amento)|stripe|checkout|billing|subscri|webhook/i;
/** In the path of a page. */
export const CHECKOUT = /checkout|(^|\/)cart/i;
/** In the name of a page: what is uploaded there is evidence, and for staff's eyes. */
export const TAKES_PROOF = /payment|receipt|kyc|verification|deposit|checkout/i;
/** A schema that its author keeps out of the API. */
export const UNEXPOSED = /^(\w+_)?(private|internal)\./i;
/** In a policy's condition: the owner chose to show the row. */
export const SWITCHED_ON =
  /\b\w*(public|published|visible|visibility|listed|is_shared|shareable|share_?(?:path|link|url)|sharing|global|private|sensitive)\w*\b(?!\.)|'(live|everyone)'/i;
/** In a policy's condition: the row is given away. */
export const FREE_SAMPLE = /free|preview/i;
/** The owner chose to show the row, less surely. */
export const IN_USE = /\b\w*(approved|featured|active|availab|disponi|hidden|draft)\w*\b(?![.(])|'open'/i;
/** A column that does harm even in a row that its owner shows. */
export const CREDENTIAL =
  /passw|secret|api_?key|(access|refresh)_token|authori[sz]ation_code|(private|licen[cs]e|activation|encrypted|access|server)_key|mnemonic/i;
/** The name of a policy, view or function says that it is for all. */
export const FOR_ALL = /anyone|everyone|public|(view|read) all|leaderboard/i;
/** The name of a policy says that it is for a row's owner, or for staff. */
export const FOR_FEW =
  /^(?!.*\b(and|or|anyone|everyone|public|all users|(viewable|visible|readable) (by|to) (all|authenticated users))\b)((only )?(admins?|staff|system|service.role|deny|block)\b|.*\bown\b)/i;
/** The name of a policy says that it is for the server, which needs none. */
export const FOR_SERVER =
  /^(only |allow )?(the )?(system|service([ _]role)?|server|backend|webhooks?|edge functions?)[ _](can|may|only|to|full|manages?|updates?|inserts?|all)/i;
/** The name of a policy says that it is for all who are signed in. */
export const FOR_ALL_USERS =
  /(view|read|visi)\w* (by|to|for) (all|auth)|^(all )?(authenticated|signed.in|logged.in) (users? )?(can )?(view|read)/i;
/** The name of a policy says that it shows people more than their own rows. */
export const FOR_OTHERS_ROWS = /\b(view|read|see) (each )?other/i;

// Values

export const ADMINISTRATOR = /^(super_?)?admin(istrator)?$|^(moderator|staff)$/i;
export const BACK_OFFICE = /admin|moderator|staff/;
export const HIGH_RANK = /admin|owner|moderator/i;
/** A role that is set above the app's admins. */
export const TOP_RANK = /super[ _-]?(admin|user)|^(master|root)(_admin)?$/i;
/** A rank for those whom a firm serves, and who don't work there. */
export const CUSTOMER_RANK =
  /^(client|customer|patient|student|guest|buyer|resident|cliente|paciente|alun[oa])(_user)?$/i;
/** The lowest rank of those who do. */
export const PLAIN_RANK = /^(member|user|viewer|employee)$/i;
/** The plan that a customer starts on. */
export const FREE_PLAN = /^(free|trial|basic|starter|gr[aá]tis|gratuit[oa]?)$/i;
export const PENDING = /^(pending|requested)$/;
export const WAITING =
  /^((payment_)?pend|await|wait|requested|submitted|applied|un(paid|verified)|(in|under)_review|en.attente|aguardando|in.attesa|en.espera|ausstehend|menunggu)/i;
/** What somebody else says yes to. */
export const GRANTED =
  /^(approved|accepted|confirmed|enrolled|paid|captured|succe(ss|eded)|verified|granted|valid(ated|[eé]e?$|ad)|ap+ro[uv]+[aeé]|aprobad|accept[eé]|aceptad|aceit[oa]|confirm[aeé]|pag(o$|a[dt])|pay[eé]e?$|genehmigt|bezahlt|disetujui|lunas)/i;
export const WITHDRAWN =
  /^(cancel|withdrawn|draft|archived|deleted|rejected|refused|declined|denied|failed|expired|annul|rejet|recha[sz]|rejeit|recusad|refus|brouillon|rascunho|borrador)/i;
/** Where a state can be one of these, somebody decides it. */
export const REFUSED = /^(reject|refus|declin|denied|rejet|recha[sz]|rejeit|recusad)/i;
/** The state of what has been paid for. */
export const PAID = /^(paid|captured|pag(o$|a[dt])|pay[eé]e?$|bezahlt|lunas)/i;
/** The state of what was asked for and allowed. */
export const APPROVED = /^(approved|ap+ro[uv]+[aeé]|aprobad|genehmigt|disetujui)/i;
export const SHUT_OUT = /^(is_)?(suspend|banned|blocked|bloque)/i;
/** A member who is in this state didn't choose it. */
export const EXPELLED = /^(is_)?(suspended|banned|blocked|removed|revoked|kicked)$/i;
export const BEST_STANDINGS = ["owner", "admin", "editor", "active", "accepted", "approved"];
export const TOKEN_HOOK = /(token|jwt|claims)_hook/;

/** As the subject of a policy's name, they are no ordinary user. */
export const INSIDERS = /^(internal )?(team|system|service|server)$/;

// Parameters

export const UPPER_BOUND = /end|until|before|to(_|$)|max/i;
export const LOWER_BOUND = /offset|skip|page$|threshold|min/i;
/** What a shop or a tenant is called in the address of its site. */
export const WEB_ADDRESS = /(^|_)(slug|(sub)?domain|host(name)?)(_name)?$/i;
export const GROUP_KEY = /id$|org|team|tenant/i;

/** `mail_config` in SQL is `mailConfig` in code. */
export function squeezed(name: string): string {
  return name.replaceAll("_", "").toLowerCase();
}

/** In a document, unlike in a table, a bare `token` is seldom a row's own handle. */
export function isSecretField(name: string): boolean {
  const words = name.replace(/([a-z])([A-Z])/g, "$1_$2");
  const isAboutOne = /publi|^(has|is|show|use|requires?)_|_(label|placeholder|hint|length)$/i.test(words);
  return (CREDENTIAL.test(words) || /^((api|auth|bot)_)?token$/i.test(words)) && !isAboutOne;
}

export function isContact({ name }: { name: string }): boolean {
  return /mail|phone|telefon|celular|whatsapp|mobile/i.test(name);
}

/** Each row is a message from somebody who says how to reach them. */
export function isEnquiry({ columns }: { columns: { name: string }[] }): boolean {
  return columns.some(isContact) && columns.some(({ name }) => SAID.test(name));
}

export function isSensitive({ name, type }: { name: string; type: string }): boolean {
  const words = name.replace(/([a-z])([A-Z])/g, "$1_$2").toLowerCase();
  const isCount = /token|key/.test(words) && /^(integer|bigint|numeric)/.test(type);
  return (
    SENSITIVE.test(words) && !HARMLESS.test(words) && !isCount && !/^(boolean|timestamp|date)/.test(type)
  );
}

/** The columns of a table that hold a secret or a contact detail. A `key` beside a value, a switch or a count only names that. */
export function sensitiveAmong<T extends { name: string; type: string }>(columns: T[]): T[] {
  const hasValue = columns.some(({ name }) =>
    /(^|_)(value|content|enabled|count|visits|views|hits)(_|$)/i.test(name),
  );
  // In an Indian address, a PIN code is the postcode.
  const isAddress = columns.some(({ name }) => /address|city|street|district|state$/i.test(name));
  const isPin = ({ name, type }: T): boolean =>
    (STORED_PIN.test(name) || (/^pin_code$/i.test(name) && !isAddress)) && type !== "boolean";
  return columns.filter(
    (column) =>
      isPin(column) ||
      (isSensitive(column) && !(hasValue && /(^|_)key$/i.test(column.name) && !CREDENTIAL.test(column.name))),
  );
}
