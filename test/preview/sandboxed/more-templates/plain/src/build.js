console.log("Built");
